import sys

from dra_core.cli import main

sys.exit(main())
