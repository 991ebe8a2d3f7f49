"""What the user has chosen to look at. It outlives a page switch, and the address carries it to a refresh or a link."""

from collections.abc import Callable, Mapping
from typing import Any

import streamlit as st

from dra_core.ui import session


def begin(scope: str) -> None:
    """Starts a pass through the screen. Each scope, which is a run or a data set, has its own choices."""
    if st.session_state.setdefault("explore-scope", scope) != scope:
        session.remember(**dict.fromkeys(_chosen()))
        st.session_state["explore-scope"] = scope


def _chosen() -> dict[str, Any]:
    return st.session_state.setdefault(f"explore-{st.session_state['explore-scope']}", {})


def get(name: str, default: Any = None) -> Any:
    """The choice as it stands, unchecked."""
    if (linked := session.recalled(name)) is not None:
        _chosen().setdefault(name, linked)
    return _chosen().get(name, default)


def put(**choices: Any) -> None:
    """Changes choices. A control that has been drawn already shows the change on the next pass."""
    _chosen().update(choices)


def control(widget: Callable[..., Any], label: str, name: str, value: Any, default: Any = None, **options: Any) -> Any:
    """Draws a widget that shows `value` and stores its changes as the choice `name`."""
    key = f"explore-{name}"
    st.session_state[key] = value
    widget(label, key=key, on_change=lambda: put(**{name: st.session_state[key]}), **options)
    if value != default:
        put(**{name: value})
    session.remember(**{name: None if value == default else value})
    return value


def pick(
    label: str,
    name: str,
    titles: Mapping[str, str] | list[str],
    default: str | None = None,
    widget: Callable[..., Any] = st.selectbox,
    **options: Any,
) -> Any:
    """One of the keys of `titles`, by default the first. With a `placeholder`, it may also be None."""
    titles = titles if isinstance(titles, Mapping) else dict(zip(titles, titles, strict=True))
    if "placeholder" in options:
        options["index"] = None
    elif default not in titles:
        default = next(iter(titles))
    value = get(name) if get(name) in titles else default
    return control(widget, label, name, value, default, options=list(titles), format_func=titles.get, **options)


def segments(label: str, name: str, titles: Mapping[str, str], **options: Any) -> str:
    """`pick` as a row of buttons."""
    return pick(label, name, titles, None, st.segmented_control, required=True, label_visibility="collapsed", **options)


def switch(label: str, name: str, default: bool = False, **options: Any) -> bool:
    return control(st.toggle, label, name, str(get(name, default)) == "True", default, **options)


def show_gene(gene: str | None) -> None:
    """Colours the map by a gene, in the second panel if that is the one which shows genes."""
    put(gene=gene)
    if gene and get("beside") != "gene":
        put(colour="gene")
