"""The app as it is installed, outside the checkout, and what its web server loads."""

import re
import subprocess
import sys
import zipfile
from pathlib import Path

from dra_core.ui.session import SCREENS
from tests.visitor import Visitor

CHECKOUT = Path(__file__).parents[2]
HEAVY = {"torch", "umap", "scanpy", "sklearn", "scvi", "numba"}
SERVE = """
import sys
from dra_core import cli, resources
print(resources.APP)
sys.addaudithook(lambda event, about: event == "import" and "." not in about[0] and print("Imported", about[0]))
cli.main()
"""


def test_a_wheel_serves_every_screen_without_the_heavy_libraries(tmp_path, start_app, monkeypatch):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=CHECKOUT, check=True
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    app = start_app(command=(sys.executable, "-u", "-c", SERVE, "--no-browser", "--port"), cwd=tmp_path)
    assert str((tmp_path / "site").resolve()) in app.output and "Local URL" not in app.output

    visitor = Visitor(app)
    assert visitor.look().of("button")
    for screen in SCREENS:
        shown = visitor.look(screen.removeprefix("data"), "data=blood")
        assert any("Blood" in text for text in shown.texts), screen
    loaded = set(re.findall(r"Imported (\w+)", app.output))
    assert "streamlit" in loaded
    assert sorted(loaded & HEAVY) == []
