// A result as a table, one page at a time.
import { count } from "./format.js";
import { isNumeric } from "./result.js";
import { html, nothing } from "./vendor/libraries.js";

/** @typedef {import("./api.js").Column} Column */

const PAGE_ROWS = 100;
const CELL_CHARACTERS = 10_000;

/** @param {string | null} value @param {Column} column */
function cell(value, column) {
  const align = isNumeric(column) ? "figure" : "";
  if (value === null) return html`<td class="null ${align}">NULL</td>`;
  const text = column.type === "boolean" ? String(value === "t") : value;
  const cut = text.length - CELL_CHARACTERS;
  const more = cut > 0 ? html`<span class="null">… ${count(cut)} more characters</span>` : nothing;
  return html`<td class=${align}>${text.slice(0, CELL_CHARACTERS)}${more}</td>`;
}

/** @param {Column} column */
const heading = (column) =>
  html`<th scope="col" class=${isNumeric(column) ? "figure" : ""}>${column.name}<small>${column.type}${column.key ? " · key" : ""}</small></th>`;

export class ResultTable {
  #page = 0;
  #redraw;

  /** @param {() => void} redraw */
  constructor(redraw) {
    this.#redraw = redraw;
  }

  /** @param {import("./result.js").Result} result */
  view(result) {
    const rows = result.rows();
    const lastPage = Math.max(Math.ceil(rows.length / PAGE_ROWS) - 1, 0);
    const page = Math.min(this.#page, lastPage);
    const shown = rows.slice(page * PAGE_ROWS, (page + 1) * PAGE_ROWS);
    /** @param {string} label @param {number} to */
    const turn = (label, to) => html`<button ?disabled=${to === page || to < 0 || to > lastPage} @click=${() => this.#turnTo(to)}>${label}</button>`;
    const pager = html`<div class="bar pager">
      <span class="muted">Rows ${count(page * PAGE_ROWS + 1)} to ${count(page * PAGE_ROWS + shown.length)}</span>
      ${turn("First", 0)} ${turn("Previous", page - 1)} ${turn("Next", page + 1)} ${turn("Last", lastPage)}
    </div>`;
    return html`<div class="scroll" tabindex="0">
        <table class="values" aria-label="Result">
          <thead><tr>${result.columns.map(heading)}</tr></thead>
          <tbody>${shown.map((row) => html`<tr>${row.map((value, i) => cell(value, result.columns[i]))}</tr>`)}</tbody>
        </table>
      </div>
      ${lastPage > 0 ? pager : nothing}`;
  }

  /** @param {number} page */
  #turnTo(page) {
    this.#page = page;
    this.#redraw();
  }
}
