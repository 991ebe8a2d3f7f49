"""Explore: from the map to named cell types, their markers, and what differs between conditions."""

from dra_core.ui import session
from dra_core.ui.explore import screen

screen.show(session.need_dataset(), session.run())
