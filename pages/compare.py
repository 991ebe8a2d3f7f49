"""Compare: DR-A beside other methods, beside parts of itself, and over the paper's grid of networks."""

import streamlit as st

from dra_core.ui import session
from dra_core.ui.compare import form, results, search

dataset = session.need_dataset()
controls = st.container(horizontal=True, vertical_alignment="bottom")
with controls:
    study = form.study(dataset)
if study is None:
    search.show(dataset, controls)
else:
    results.show(dataset, form.plan(dataset, study, controls), controls)
