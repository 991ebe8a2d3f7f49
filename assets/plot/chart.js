// Charts, drawn by plotly.js from the installed package. It loads when the first chart needs it.

let plotlyLoading;

function loadPlotly() {
  return (plotlyLoading ??= new Promise((resolve, reject) => {
    const script = add(document.head, "script");
    Object.assign(script, { onload: () => resolve(window.Plotly), onerror: reject, src: PLOTLY });
  }));
}

class ChartView {
  constructor(plot) {
    this.plot = plot;
    this.element = add(plot.charts, "div", "dra-chart");
    this.heading = add(add(this.element, "div", "dra-heading"), "b");
    this.stage = add(this.element, "div", "dra-stage");
    this.graph = add(this.stage, "div");
    this.cursor = add(this.stage, "div", "dra-cursor");
    new ResizeObserver(() => this.draw()).observe(this.stage);
  }

  update(spec) {
    const content = JSON.stringify([spec, this.plot.theme]);
    if (content === this.content) return;
    Object.assign(this, { spec, content });
    this.heading.textContent = spec.title;
    this.draw();
  }

  /** It waits for the next frame, so that a map which arrived with it is painted first. */
  async draw() {
    if (this.due) return;
    this.due = true;
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    const Plotly = await loadPlotly(), { clientWidth: width, clientHeight: height } = this.stage;
    this.due = false;
    if (!width || !height) return;
    const { theme, scene } = this.plot, { data, layout } = this.spec, colours = scene.scales[theme.name];
    const axis = (given) => ({ gridcolor: theme.grid, linecolor: theme.grid, ...structuredClone(given) });
    const themed = {
      ...layout,
      width,
      height,
      xaxis: axis(layout.xaxis),
      yaxis: axis(layout.yaxis),
      coloraxis: { ...layout.coloraxis, colorscale: colours.map((colour, i) => [i / (colours.length - 1), colour]) },
      font: { color: theme.ink, family: theme.font, size: 12 },
      margin: { l: 8, r: 8, t: 8, b: 8 },
      paper_bgcolor: "rgba(0,0,0,0)",
      plot_bgcolor: "rgba(0,0,0,0)",
      hovermode: "closest",
      dragmode: scene.replay ? false : "zoom",
      uirevision: this.spec.title + layout.yaxis.title.text,
    };
    const config = { displayModeBar: false, showSendToCloud: false, showTips: false, typesetMath: false };
    const first = !this.graph.on;
    await Plotly.react(this.graph, data, themed, config);
    if (first) this.graph.on("plotly_click", ({ points: [point] }) => this.click(point));
    this.point(this.at);
    this.plot.painted();
  }

  click({ x, y, curveNumber: series, pointNumber: index }) {
    if (this.plot.replay?.spec.live === false) this.plot.replay.seek(x);
    else if (this.plot.scene.clicks) this.plot.send({ click: { x, y, series, index } });
  }

  /** Draws the replay's place as a line across the chart. */
  point(at) {
    this.at = at;
    const { xaxis, yaxis } = this.graph._fullLayout ?? {};
    this.cursor.style.cssText = "";
    if (at === undefined || !xaxis) return;
    const left = xaxis._offset + xaxis.d2p(at);
    this.cursor.style.cssText = `display: block; left: ${left}px; top: ${yaxis._offset}px; height: ${yaxis._length}px`;
  }

  remove() {
    window.Plotly?.purge(this.graph);
    this.element.remove();
  }
}
