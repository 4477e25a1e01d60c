// The editor, and the outcome of its last run.
import { alwaysQuoted, readCatalog } from "./catalog.js";
import { catalogList } from "./catalog_list.js";
import { Editor } from "./editor.js";
import { Execution } from "./execution.js";
import { ResultChart } from "./result_chart.js";
import { ResultTable } from "./result_table.js";
import { html, nothing, render } from "./vendor/libraries.js";
import { badge, emptyNote, errorBox } from "./widgets.js";

/** @typedef {import("./catalog.js").Relation} Relation */

/** However fast changes come, they are drawn no more often than this. */
const FRAME_MS = 200;

/** @param {HTMLElement} root @returns {import("./main.js").Panel} */
export function sqlPanel(root) {
  const editor = new Editor(start);
  const newViews = () => ({ Table: new ResultTable(draw), Chart: new ResultChart(draw) });
  let views = newViews();
  /** @type {keyof typeof views} */
  let shown = "Table";
  /** @type {Relation[]} */
  let relations = [];
  /** @type {Execution | undefined} */
  let execution;
  let frame = 0;

  async function start() {
    const script = editor.script();
    execution?.stop();
    const started = (execution = new Execution());
    views.Chart.close();
    views = newViews();
    editor.clearError();
    draw();
    await started.run(script.sql, () => (frame ||= setTimeout(draw, FRAME_MS)));
    if (started !== execution) return;
    if (started.error) editor.markError(script, started.error);
    draw();
    // The script may have made tables. Should this fail, the next refresh says so.
    refresh().catch(() => {});
  }

  /** @param {Relation} relation */
  function preview({ schema, name }) {
    editor.append(`SELECT * FROM ${alwaysQuoted(schema)}.${alwaysQuoted(name)} LIMIT 100;`);
    start();
  }

  async function refresh() {
    const read = await readCatalog();
    if (JSON.stringify(read) === JSON.stringify(relations)) return;
    editor.complete((relations = read));
    draw();
  }

  /** @param {keyof typeof views} name */
  function viewButton(name) {
    const show = () => {
      shown = name;
      draw();
    };
    return html`<button aria-pressed=${name === shown} @click=${show}>${name}</button>`;
  }

  function draw() {
    clearTimeout(frame);
    frame = 0;
    const { result, error, state } = execution ?? {};
    render(
      html`<section>
          <div class="card">
            ${editor.element}
            <div class="bar">
              <button class="primary" @click=${start}>Run</button>
              <button ?disabled=${state !== "running"} @click=${() => execution?.stop()}>Stop</button>
              <span class="muted"><kbd>Ctrl</kbd> <kbd>Enter</kbd> runs the selection, or all</span>
            </div>
          </div>
          <div class="card outcome">
            <div class="bar">
              <span class="switch">${viewButton("Table")}${viewButton("Chart")}</span>
              ${state === "running" ? badge(result?.isPush ? "Live" : "Running", "good") : nothing}
              <span class="muted" role="status" aria-busy=${state === "running"}>${execution?.summary()}</span>
            </div>
            ${error ? errorBox(error) : nothing} ${result ? views[shown].view(result) : nothing}
            ${execution ? nothing : emptyNote("Run a query, or pick a table from the list.")}
          </div>
        </section>
        ${catalogList(relations, preview)}`,
      root,
    );
  }

  // A browser may keep a page that was left, with its connections.
  addEventListener("pagehide", () => execution?.stop());
  draw();
  return { refresh, everyMs: 15_000 };
}
