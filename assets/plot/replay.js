// Plays a run's frames in the browser, with a scrubber that is tied to the curves.

const SECONDS_TO_PLAY = 8;

class ReplayView {
  constructor(plot) {
    this.plot = plot;
    const bar = add(plot.root, "div", "dra-player");
    this.button = addButton(bar, "play", "Play", () => this.play(!this.playing));
    this.scrubber = Object.assign(add(bar, "input"), { type: "range", min: 0, step: "any", ariaLabel: "Training so far" });
    this.caption = add(bar, "span");
    this.scrubber.oninput = () => (this.play(false), this.show(Number(this.scrubber.value)));
  }

  update(spec) {
    const atEnd = !this.spec || this.place === this.last;
    this.spec = spec;
    this.last = this.scrubber.max = spec.steps.length - 1;
    this.button.disabled = this.scrubber.disabled = spec.live;
    if (spec.live) this.play(false);
    this.show(atEnd || spec.live ? this.last : Math.min(this.place, this.last));
  }

  play(playing) {
    this.playing = playing;
    setIcon(this.button, playing ? "pause" : "play", playing ? "Pause" : "Play");
    cancelAnimationFrame(this.pending);
    if (!playing) return;
    const from = this.place < this.last ? this.place : 0, start = performance.now();
    const tick = () => {
      this.show(Math.min(this.last, from + ((performance.now() - start) / 1000 / SECONDS_TO_PLAY) * this.last));
      this.place < this.last ? (this.pending = requestAnimationFrame(tick)) : this.play(false);
    };
    tick();
  }

  seek(step) {
    const after = this.spec.steps.findIndex((one) => one >= step);
    this.play(false);
    this.show(after < 0 ? this.last : after);
  }

  /** `place` may lie between two frames. */
  show(place) {
    const { frames, steps, captions } = this.spec, size = frames.length / steps.length;
    const before = Math.floor(place), after = Math.ceil(place), share = place - before;
    const frame = (index) => frames.subarray(index * size, (index + 1) * size);
    this.place = this.scrubber.value = place;
    this.caption.textContent = captions[Math.round(place)] ?? `Step ${steps[Math.round(place)].toLocaleString("en")}`;
    if (this.spec.live) return this.plot.chartViews.forEach((chart) => chart.point());
    this.plot.map.panels[0].points = blend(frame(before), frame(after), share);
    this.plot.map.redraw();
    for (const chart of this.plot.chartViews) chart.point(steps[before] + (steps[after] - steps[before]) * share);
  }
}
