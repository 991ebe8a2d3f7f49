"""Step 4: switching D1 and D2 off."""

import numpy as np
import streamlit as st

from dra_core import plots
from dra_core.features import importing
from dra_core.features.importing import bundled
from dra_core.jobs import queries
from dra_core.lesson import material
from dra_core.ui import session
from dra_core.ui.learn.step import Step, pick
from dra_core.ui.sections import to_train
from dra_core.ui.widgets import plot

_SWITCH = {"on": "On", "off": "Off"}
_PRIORS = dict(zip(material.PRIORS, ("Small clouds (default)", "One round cloud, pulled hard"), strict=True))


def _introduce() -> str:
    return """
To learn what a part does, take it out. **D1** pulls the codes toward the prior. Ours is a set of small clouds that
follow the codes, so it asks for little; the paper's is one round cloud, and for that we turn D1 up as far as it goes.
**D2** asks that rebuilt cells lie among the real ones.

**Try it:** switch each critic off and on, with each prior. Watch the pictures and the score.
"""


def _overlay(result: dict, title: str, names: dict[str, str], colours: tuple[str, ...]) -> plots.Panel:
    sets = [result[key] for key in names]
    kinds = np.repeat(list(names.values()), [len(points) for points in sets])
    colour = plots.groups(kinds, colours=dict(zip(names.values(), colours, strict=True)))
    return plots.Panel(np.concatenate(sets), colour, title)


def _score(prior: str, d1: bool, d2: bool) -> str:
    scores = [material.results()[material.switched(prior, d1, d2, seed)]["nmi"] for seed in material.SEEDS]
    return f"**{np.mean(scores):.2f}** ({min(scores):.2f} to {max(scores):.2f})"


def _experiment() -> None:
    with st.container(horizontal=True, gap="medium"):
        d1, d2 = (pick(name, f"Critic {name.upper()}", _SWITCH) == "on" for name in ("d1", "d2"))
        prior = pick("prior", "Prior", _PRIORS)
    result, colours = material.results()[material.switched(prior, d1, d2)], plots.palette(2)
    panels = [
        _overlay(result, "Codes against the prior (K = 2)", {"codes": "Codes", "prior": "Prior"}, colours),
        _overlay(result, "Real against rebuilt cells (PCA)", {"real": "Real", "rebuilt": "Rebuilt"}, colours),
    ]
    plot.show(plots.Map(panels, shared_axes=False), "learn-critics", 350)
    left, right = st.columns(2)
    left.markdown(
        f"Agreement with cell types (NMI), {len(material.SEEDS)} seeds  \n"
        f"This choice: {_score(prior, d1, d2)}  \nBoth critics off: {_score(prior, False, False)}"
    )
    right.markdown(f"Zeros: real **{result['real_zeros']:.1%}**, rebuilt **{result['rebuilt_zeros']:.1%}**")
    if right.button("Train this yourself", icon=session.SCREENS["train"]):
        blood = queries.ask(importing.add_sample, session.workspace(), bundled.SHOWCASE)
        to_train.go(blood, material.switch_settings(prior, d1, d2))


STEP = Step(
    "The critics",
    "Switch the critics off",
    _introduce,
    _experiment,
    "How much do the critics help to separate cell types here?",
    {
        "They do most of the work": "Switch both off: the score stays within what seeds alone change.",
        "Hardly at all": "So it was in our tests of denoised and generated cells too. The rest of the model does "
        "without them. Pulled hard, D1 does shape the cloud, but a tidier shape is not a truer map.",
        "D2 helps and D1 does not": "Compare the change from D2 with the range over seeds.",
    },
    right=1,
)
