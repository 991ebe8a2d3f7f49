"""Export: figures, tables, an h5ad, a report, and the whole analysis as one file."""

import streamlit as st

from dra_core.ui import jobs, session
from dra_core.ui.export import screen

session.need_dataset()
if (run := session.run()) is None:
    st.info("There is nothing to export yet. Train a map of these cells first.")
    session.link("train", "Go to Train")
elif jobs.follow(run, "Continue"):
    screen.show(run)
