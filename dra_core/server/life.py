"""Starting and stopping, the same under `dra` and under `streamlit run app.py`."""

import runpy
import socket
import sys
import threading
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import streamlit as st

from dra_core.errors import DraError
from dra_core.resources import APP
from dra_core.server import site
from dra_core.server.gate import is_loopback
from dra_core.server.site import Site


@asynccontextmanager
async def lifespan(app: st.App) -> AsyncIterator[None]:
    """Runs the workers for as long as the server runs, and prints the address to open."""
    here, host = site.current(), st.get_option("server.address")
    if here.limits is None and not is_loopback(host):
        raise DraError("The app listens on this machine only. To serve other people, use: dra serve --host ADDRESS")
    name = socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    start = here.public_address or f"http://{name}:{st.get_option('server.port')}"
    address = f"{start.rstrip('/')}/?token={here.token}"
    with here.running(address):
        open_browser = not st.get_option("server.headless") if here.open_browser is None else here.open_browser
        _announce(address, here.limits is not None, open_browser)
        yield


def _announce(address: str, shared: bool, open_browser: bool) -> None:
    words = "Give this join link to your visitors" if shared else "Open this address"
    print(f"DR-A Studio is running. {words}:\n\n    {address}\n\nCtrl+C stops it. Your work is kept.", flush=True)
    if open_browser:
        threading.Thread(target=webbrowser.open, args=(address,)).start()


def launch(here: Site, host: str, port: int | None) -> None:
    """Serves app.py until stopped. Without a port it takes the first free one from 8501."""
    config: dict[str, Any] = {"server.address": host, "server.headless": True}
    if port is not None:
        config["server.port"] = port
    if here.limits:
        config["server.maxUploadSize"] = here.limits.upload_mb
    site.configure(here)
    sys.argv = [str(APP / "app.py")]  # Streamlit looks for its configuration beside this
    with here.claimed():
        runpy.run_path(sys.argv[0])["app"].run(config=config)
