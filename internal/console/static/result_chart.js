// A result as a time chart.
import { NONE, likelyAxes, linesOf } from "./chart_lines.js";
import { countOf } from "./format.js";
import { isNumeric } from "./result.js";
import { html, nothing, uPlot } from "./vendor/libraries.js";
import { emptyNote } from "./widgets.js";

/** @typedef {import("./chart_lines.js").Axes} Axes */
/** @typedef {import("./chart_lines.js").Line} Line */

const COLOURS = ["#1f84b5", "#e07b22", "#2e9d68", "#c8475b", "#8a63c9", "#a3791f", "#d162ad", "#1aa6a6", "#7c8a99", "#86a12b"];
const LEGEND_HEIGHT = 40;

const DAY = "\n{YYYY}-{MM}-{DD}";
/** By the seconds between ticks: their format, and what is added at a new year, month or day. The 1 means added, in uPlot's table. */
const TICKS = [
  [365 * 86400, "{YYYY}"],
  [28 * 86400, "{YYYY}-{MM}"],
  [86400, "{MM}-{DD}", "\n{YYYY}"],
  [60, "{HH}:{mm}", DAY, DAY, DAY],
  [1, "{HH}:{mm}:{ss}", DAY, DAY, DAY],
  [0, "{HH}:{mm}:{ss}.{fff}", DAY, DAY, DAY],
].map(([step, format, year, month, day]) => [step, format, year ?? null, month ?? null, day ?? null, null, null, null, 1]);

export class ResultChart {
  #element = document.createElement("div");
  #resizes = new ResizeObserver(() => this.#plot?.setSize(this.#size()));
  /** @type {uPlot | undefined} */
  #plot;
  /** @type {Line[]} */
  #lines = [];
  /** @type {Axes | undefined} */
  #axes;
  #isZoomed = false;
  #redraw;

  /** @param {() => void} redraw */
  constructor(redraw) {
    this.#redraw = redraw;
    this.#element.className = "plot";
    this.#element.addEventListener("dblclick", () => (this.#isZoomed = false));
    this.#resizes.observe(this.#element);
  }

  close() {
    this.#resizes.disconnect();
    this.#plot?.destroy();
  }

  /** @param {import("./result.js").Result} result */
  view(result) {
    const { columns } = result;
    const axes = (this.#axes ??= likelyAxes(columns));
    if (axes.time === NONE || !columns.some(isNumeric)) return emptyNote("A chart needs a column of timestamps or dates, and one of numbers.");
    const { lines, otherLines, undrawn } = linesOf(columns, result.rows(), axes);
    this.#draw(lines);

    /** @param {string} label @param {keyof Axes} axis @param {(column: import("./api.js").Column) => boolean} suits @param {string} [none] */
    const choice = (label, axis, suits, none) => {
      /** @param {Event & {target: HTMLSelectElement}} event */
      const choose = (event) => {
        axes[axis] = Number(event.target.value);
        this.#redraw();
      };
      /** @param {string} name @param {number} i */
      const option = (name, i) => html`<option value=${i} ?selected=${i === axes[axis]}>${name}</option>`;
      return html`<label>${label}
        <select @change=${choose}>
          ${none ? option(none, NONE) : nothing} ${columns.map((column, i) => (suits(column) ? option(column.name, i) : nothing))}
        </select>
      </label>`;
    };
    const left = [otherLines && countOf(otherLines, "more line"), undrawn && `${countOf(undrawn, "value")} not finite or with no time of its own`];
    return html`<div class="bar axes">
        ${choice("Time", "time", (column) => column.class === "time")} ${choice("Value", "value", isNumeric, "every number")}
        ${choice("Split by", "split", (column) => column.class !== "time", "nothing")}
        <span class="muted">${left.some(Boolean) ? `Not drawn: ${left.filter(Boolean).join(", and ")}` : nothing}</span>
      </div>
      ${this.#element}`;
  }

  #size() {
    return { width: this.#element.clientWidth, height: Math.max(this.#element.clientHeight - LEGEND_HEIGHT, 0) };
  }

  /** @param {Line[]} lines */
  #draw(lines) {
    const times = [...new Set(lines.flatMap(({ points }) => [...points.keys()]))].sort((a, b) => a - b);
    /** @type {uPlot.AlignedData} */
    const data = [times, ...lines.map(({ points }) => times.map((at) => (points.has(at) ? Number(points.get(at)) : null)))];
    const keepsLines = lines.length === this.#lines.length && lines.every(({ label }, i) => label === this.#lines[i].label);
    this.#lines = lines;
    if (this.#plot && keepsLines) {
      this.#plot.setData(data, !this.#isZoomed);
      if (this.#isZoomed) this.#plot.redraw();
      return;
    }
    this.#plot?.destroy();
    this.#isZoomed = false;
    this.#plot = new uPlot(this.#options(), data, this.#element);
  }

  /** @returns {uPlot.Options} */
  #options() {
    const grid = { stroke: "#8090a030", width: 1 };
    const axis = { stroke: getComputedStyle(document.body).color, font: "12px Inter, system-ui, sans-serif", grid, ticks: grid };
    /** @param {uPlot} _ @param {string[] | null} labels */
    const widthOf = (_, labels) => 24 + 7 * Math.max(3, ...(labels ?? []).map((label) => label.length));
    return {
      ...this.#size(),
      padding: [12, 28, 0, 4],
      tzDate: (seconds) => uPlot.tzDate(new Date(seconds * 1000), "Etc/UTC"),
      axes: [{ ...axis, values: TICKS, space: 90 }, { ...axis, size: widthOf }],
      hooks: { setSelect: [() => void (this.#isZoomed = true)] },
      series: [
        { label: "UTC", value: "{YYYY}-{MM}-{DD} {HH}:{mm}:{ss}.{fff}" },
        ...this.#lines.map(
          /** @returns {uPlot.Series} */ ({ label }, i) => ({
            label,
            stroke: COLOURS[i],
            width: 1.5,
            spanGaps: true,
            value: (plot, _value, _series, at) => (at === null ? undefined : this.#lines[i].points.get(plot.data[0][at])) ?? "–",
          }),
        ),
      ],
    };
  }
}
