"""Step 3: DR-A's parts, and what each curve measures."""

import streamlit as st

from dra_core.lesson import material
from dra_core.ui.learn import diagram
from dra_core.ui.learn.step import Step, pick
from dra_core.ui.sections import film
from dra_core.ui.widgets import plot

# Curve -> its button, the parts that it measures, and how to read it.
_CURVES = {
    "loss": (
        "Reconstruction loss",
        ("cell", "encoder", "code", "decoder", "rebuilt"),
        "How surprised the model is by a cell's real counts, given only its code. **It should fall and level off.** "
        "It cannot reach zero, because counts are partly luck. Held-out cells are never trained on: if only their "
        "curve rose, the model would be learning cells by heart.",
    ),
    "d1": (
        "D1",
        ("code", "prior", "d1"),
        "How far the cloud of codes is from the prior, as far as D1 can tell. 0 means that it cannot tell them apart, "
        "as is usual with our prior, which follows the codes. "
        "**It need not fall:** the encoder pushes it down, while D1 pushes it up by learning to tell better.",
    ),
    "d2": (
        "D2",
        ("cell", "rebuilt", "d2"),
        "How far rebuilt cells are from real ones, as far as D2 can tell. An untrained critic sees no difference, so "
        "a low start is no praise. **It need not fall**, and it jitters, because D2 judges only a few cells a step.",
    ),
    "nmi": (
        "NMI",
        ("code",),
        "How well clusters of the codes agree with the published cell types, from 0 to 1. **It only watches:** "
        "training never sees the labels, and your own data may have none.",
    ),
}


def _introduce() -> str:
    return """
The **encoder** squeezes a cell into a code of K numbers, and the **decoder** must rebuild counts from that code alone.
To manage, the code has to hold what matters most, such as the cell's type.

Two **discriminators**, or critics, play against them. D1 tries to tell codes from a wished-for shape, and D2 rebuilt
cells from real ones. We add aids of our own: the encoder reads principal components, and similar cells
are drawn together.

**Try it:** pick each curve of a real run.
"""


def _experiment() -> None:
    name = pick("curve", "Curve", {name: curve[0] for name, curve in _CURVES.items()}, label_visibility="collapsed")
    _, parts, meaning = _CURVES[name]
    st.markdown(diagram.svg(parts), unsafe_allow_html=True)
    picture, words = st.columns([3, 2], vertical_alignment="center")
    with picture:
        plot.show(film.chart(name, material.plane().curves), "learn-curve", 250)
    words.markdown(meaning)


STEP = Step(
    "The model",
    "Squeeze, rebuild, and face two critics",
    _introduce,
    _experiment,
    "A critic's curve rises during training. Is that a fault?",
    {
        "Not by itself": "The critic may just have got sharper. Judge training by the reconstruction loss.",
        "Yes, every curve must fall": "That holds for a loss with one player. Here a second player is pushing it up.",
    },
    right=0,
)
