"""DR-A's architecture as a drawing in the page's own colours."""

from collections.abc import Collection

# Name -> left, top, width, title, subtitle, and whether it is a network.
_BOXES = {
    "cell": (2, 78, 112, "A real cell", "its counts", False),
    "encoder": (158, 78, 112, "Encoder", "squeezes", True),
    "code": (314, 78, 112, "Its code", "K numbers", False),
    "decoder": (470, 78, 112, "Decoder", "unfolds", True),
    "rebuilt": (626, 78, 112, "The rebuilt cell", "ZINB counts", False),
    "d1": (294, 2, 152, "Critic D1", "code or prior?", True),
    "prior": (490, 2, 152, "The prior", "a wished-for shape", False),
    "d2": (294, 154, 152, "Critic D2", "real or rebuilt?", True),
}
_ARROWS = {
    ("cell", "encoder"): "M114 102H156",
    ("encoder", "code"): "M270 102H312",
    ("code", "decoder"): "M426 102H468",
    ("decoder", "rebuilt"): "M582 102H624",
    ("code", "d1"): "M370 78V52",
    ("prior", "d1"): "M490 26H448",
    ("cell", "d2"): "M58 126V178H292",
    ("rebuilt", "d2"): "M682 126V178H448",
}
_ACCENT = "#1898ad"


def svg(lit: Collection[str]) -> str:
    """The drawing, with the parts that are not in `lit` faint."""

    def opacity(*names: str) -> float:
        return 1 if all(name in lit for name in names) else 0.35

    parts = [
        f'<path d="{path}" fill="none" stroke="currentColor" stroke-width="1.5" marker-end="url(#tip)" '
        f'opacity="{opacity(*ends)}"/>'
        for ends, path in _ARROWS.items()
    ]
    for name, (left, top, width, title, subtitle, network) in _BOXES.items():
        paint = f'fill="{_ACCENT}33" stroke="{_ACCENT}" rx="20"' if network else 'fill="#8882" stroke="#8888" rx="5"'
        parts.append(
            f'<g opacity="{opacity(name)}" transform="translate({left} {top})">'
            f'<rect width="{width}" height="48" {paint}/>'
            f'<text x="{width / 2}" y="21" font-size="14" font-weight="600">{title}</text>'
            f'<text x="{width / 2}" y="38" font-size="13">{subtitle}</text></g>'
        )
    return (
        '<svg viewBox="0 0 740 204" role="img" aria-label="The architecture of DR-A" fill="currentColor" '
        'text-anchor="middle" style="width: 100%; max-height: 260px; margin-bottom: 1rem">'
        '<marker id="tip" viewBox="0 0 8 8" refX="7" refY="4" markerWidth="6" markerHeight="6" orient="auto">'
        f'<path d="M0 0L8 4L0 8z"/></marker>{"".join(parts)}</svg>'
    )
