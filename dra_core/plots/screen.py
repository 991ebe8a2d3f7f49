"""Turns a description into the message that the plot component draws: plotly figures, and arrays for maps."""

import json
from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files
from typing import Any

import numpy as np

from dra_core.plots import Plot
from dra_core.plots.charts import Chart, Grid, Series, crowded
from dra_core.plots.colours import FAINT, GREY, SCALES, Groups, Values, scale
from dra_core.plots.maps import Map, Replay, extent, name_places, sample

PLOTLY_JS = files("plotly") / "package_data" / "plotly.min.js"

MOST_POINTS = 200_000
"""A map of more cells shows a sample. Many different maps side by side share twice this number."""

Json = dict[str, Any]


def scene(plot: Plot, selected: np.ndarray | None = None) -> Json:
    """What the component needs to draw `plot`, with numpy arrays left in place for `pack`."""
    themed = {"faint": FAINT, "scales": {theme: scale(theme) for theme in SCALES}}
    match plot:
        case Map():
            return themed | {"map": _map(plot, selected)}
        case Replay():
            return themed | _replay(plot)
        case Chart():
            return themed | {"charts": [_chart(plot)]}
        case Grid():
            return themed | {"charts": [_grid(plot)]}


def pack(message: Json) -> bytes:
    """The length of a JSON header, the header, and the bytes of each distinct array that it points to."""
    body, places = bytearray(), dict[int, Json]()

    def place(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if id(value) not in places:
            places[id(value)] = {"$array": value.dtype.name, "at": len(body), "size": value.size}
            body.extend(value.tobytes() + bytes(-value.nbytes % 8))
        return places[id(value)]

    header = json.dumps(message, default=place, allow_nan=False).encode()
    return len(header).to_bytes(4, "little") + header + bytes(-(len(header) + 4) % 8) + body


def _map(plot: Map, selected: np.ndarray | None) -> Json:
    planes = {id(panel.points): panel.points for panel in plot.panels if panel.points is not None}
    most = min(MOST_POINTS, 2 * MOST_POINTS // max(len(planes), 1))
    given = [part for panel in plot.panels for part in (panel.colour, panel.names)]
    groupings = list({id(part): part for part in given if isinstance(part, Groups)}.values())
    drawn = {
        cells: sample(cells, most, [grouping for grouping in groupings if len(grouping.codes) == cells])
        for cells in {len(points) for points in planes.values()}
    }
    sent = {key: points.take(drawn[len(points)], axis=0).astype(np.float32) for key, points in planes.items()}
    colourings: dict[int, Json] = {}
    panels = []
    for panel, bounds in zip(plot.panels, plot.bounds(), strict=True):
        one: Json = {"title": panel.title, "note": panel.note}
        if panel.points is not None:
            cells = drawn[len(panel.points)]
            one |= {"points": sent[id(panel.points)], "bounds": bounds, "names": name_places(panel)}
            if panel.colour is not None:
                if id(panel.colour) not in colourings:
                    colourings[id(panel.colour)] = _colouring(panel.colour.take(cells))
                one["colouring"] = list(colourings).index(id(panel.colour))
            if panel.only is not None:
                one["only"] = panel.only[cells].astype(np.uint8)
            if selected is not None and len(selected) == len(panel.points):
                one["selected"] = selected[cells].astype(np.uint8)
        panels.append(one)
    notes = [plot.axes] if plot.axes else []
    if (largest := max(drawn, default=0)) > most:
        notes.append(f"Showing {most:,} of {largest:,} cells, with rare groups kept. A selection counts every cell.")
    layout = {"columns": plot.columns, "sharedAxes": plot.shared_axes, "marks": plot.marks, "note": " · ".join(notes)}
    return {"panels": panels, "colourings": list(colourings.values()), **layout}


def _colouring(colour: Groups | Values) -> Json:
    if isinstance(colour, Values):
        ends = [f"{end:,.0f}" if abs(end) >= 100 else f"{end:.3g}" for end in (colour.low, colour.high)]
        return {"title": colour.title, "codes": colour.codes, "ends": ends, "highestOnTop": colour.highest_on_top}
    codes = colour.codes.astype(np.int16 if len(colour.names) < 2**15 else np.int32)
    return {"title": colour.title, "codes": codes, "names": colour.names, "colours": colour.colours}


def _replay(plot: Replay) -> Json:
    last = _map(plot.at(-1), None)
    last["panels"][0] |= {"bounds": extent(plot.frames.reshape(-1, 2)), "title": ""}
    frames = plot.frames[:, sample(plot.frames.shape[1], plot.frames.shape[1])].astype(np.float32)
    film = {"frames": frames, "steps": list(plot.steps), "captions": list(plot.captions), "live": plot.live}
    return {"map": last, "charts": [_chart(chart) for chart in plot.curves], "replay": film}


def _text(text: object) -> str:
    """Plotly reads a subset of HTML, links included, in every string."""
    return escape(str(text), quote=False)


def _numbers(numbers: Any) -> np.ndarray:
    return np.array(numbers, dtype=np.float64)


def _named_axis(names: Iterable[str]) -> Json:
    texts = [_text(name if len(name) <= 28 else name[:27] + "…") for name in map(str, names)]
    return {"tickvals": list(range(len(texts))), "ticktext": texts, "showgrid": False, "fixedrange": True}


def _named_x_axis(names: Sequence[str]) -> Json:
    """Left to itself, plotly slants long names to the right and hides those that then stick out."""
    return _named_axis(names) | ({"tickangle": -40, "ticklabeloverflow": "allow"} if crowded(names) else {})


def _axis(title: str, limits: tuple[float, float] | None = None, log: bool = False) -> Json:
    axis: Json = {"title": {"text": _text(title), "standoff": 6}, "automargin": True, "zeroline": False}
    if limits:
        axis["range"] = [float(np.log10(end) if log else end) for end in limits]
    return axis | ({"type": "log", "dtick": "D2", "minorloglabels": "complete"} if log else {"type": "linear"})


def _trace(series: Series, colour: str) -> Json:
    trace: Json = {"x": _numbers(series.x), "y": _numbers(series.y), "name": _text(series.name)}
    trace |= {"showlegend": bool(series.name), "hoverinfo": "x+y+name" if series.name else "x+y"}
    if len(series.labels):
        trace |= {"hovertext": [_text(label) for label in series.labels], "hoverinfo": "text+y"}
    line = {"color": colour, "width": 2, "dash": "dot" if series.dashed else "solid"}
    match series.kind:
        case "bars":
            return trace | {"type": "bar", "marker": {"color": colour, "line": {"width": 0}}}
        case "line":
            return trace | {"mode": "lines", "line": line}
        case "shape":
            filled = {"fill": "toself", "fillcolor": colour + "99", "hoverinfo": "skip"}
            return trace | filled | {"mode": "lines", "line": line | {"width": 1}}
        case "dots":
            return trace | {"mode": "markers", "marker": {"color": colour, "size": 6}}


def _chart(plot: Chart) -> Json:
    rule = {"type": "line", "line": {"color": GREY, "width": 1.5, "dash": "dash"}}
    written = [
        {"x": x, "y": y, "text": _text(label), "showarrow": False, "yshift": 9, "font": {"size": 11}}
        for label, x, y in plot.written()
    ]
    layout = {
        "xaxis": _axis(plot.x_title, plot.x_range, plot.log_x)
        | (_named_x_axis(plot.x_names) if len(plot.x_names) else {}),
        "yaxis": _axis(plot.y_title, plot.y_range, plot.log_y),
        "barmode": "stack" if plot.stacked else "group",
        "annotations": written,
        "shapes": [rule | {"x0": x, "x1": x, "y0": 0, "y1": 1, "yref": "paper"} for x in plot.x_rules]
        + [rule | {"y0": y, "y1": y, "x0": 0, "x1": 1, "xref": "paper"} for y in plot.y_rules],
        "showlegend": any(series.name for series in plot.series),
    }
    if sum(bool(series.name) for series in plot.series) <= 4:
        layout["legend"] = {"orientation": "h", "x": 1, "xanchor": "right", "y": 1, "yanchor": "bottom"}
    traces = [_trace(series, colour) for series, colour in zip(plot.series, plot.colours, strict=True)]
    return {"title": plot.title, "data": traces, "layout": layout}


def _grid(plot: Grid) -> Json:
    height, width = len(plot.rows), len(plot.columns)
    rows, columns = np.divmod(np.arange(height * width, dtype=np.int32), width)
    numbers = _numbers(plot.values).reshape(height, width)
    hover = [
        f"{_text(plot.rows[row])}<br>{_text(plot.columns[column])}<br>"
        + (f"{numbers[row, column]:.3g}" if plot.text is None else _text(plot.text[row][column]))
        + ("" if plot.shares is None else f"<br>{plot.shares[row, column]:.0%} of cells")
        for row, column in zip(rows, columns, strict=True)
    ]
    trace: Json = {"x": columns, "y": rows, "hovertext": hover, "hoverinfo": "text"}
    if plot.shares is None:
        trace |= {"type": "heatmap", "z": numbers.ravel(), "coloraxis": "coloraxis", "xgap": 1, "ygap": 1}
        if plot.text is not None:
            trace |= {"text": [_text(text) for text in np.ravel(plot.text)], "texttemplate": "%{text}"}
    else:
        sizes = 17 * np.sqrt(_numbers(plot.shares).ravel())
        marker = {"color": numbers.ravel(), "size": sizes, "coloraxis": "coloraxis", "opacity": 1, "line": {"width": 0}}
        trace |= {"mode": "markers", "marker": marker}
    bar = {"title": {"text": _text(plot.value_title), "side": "right"}, "thickness": 10, "outlinewidth": 0}
    limits = {"cmin": plot.limits[0], "cmax": plot.limits[1]} if plot.limits else {}
    layout = {
        "xaxis": _axis("", (-0.6, width - 0.4)) | _named_x_axis(plot.columns),
        "yaxis": _axis("", (height - 0.4, -0.6)) | _named_axis(plot.rows),
        "coloraxis": {"colorbar": bar, "showscale": bool(plot.value_title), **limits},
    }
    sized = "" if plot.shares is None else "Dot size: cells expressing"
    return {"title": " · ".join(filter(None, [plot.title, sized])), "data": [trace], "layout": layout}
