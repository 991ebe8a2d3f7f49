"""DR-A Studio. Start it with `dra`, or with `streamlit run app.py`."""

import streamlit as st
from starlette.middleware import Middleware

from dra_core.server.gate import Gate
from dra_core.server.life import lifespan
from dra_core.server.routes import ROUTES
from dra_core.ui import shell


def main() -> None:
    # Streamlit looks for pages/ beside the file that defines this function.
    shell.main()


app = st.App(main, routes=ROUTES, middleware=[Middleware(Gate)], lifespan=lifespan, on_script_error=shell.apologise)
