// Where each table's rows lie, and how fast the disk fills.
import { select } from "./api.js";
import { bytes, count, days, seconds, tableLabel } from "./format.js";
import { html, nothing, render } from "./vendor/libraries.js";
import { emptyNote } from "./widgets.js";

/** @typedef {import("./api.js").NamedRow} NamedRow */

const TABLES = "SELECT *, extract(epoch FROM lake_lag) AS lake_lag_seconds FROM system.tables ORDER BY table_schema, table_name";

/** Each amount's heading, and its columns of system.tables. */
const AMOUNTS = [
  ["Total", "rows", "bytes"],
  ["Log", "memory_rows", "log_bytes"],
  ["SSTables", "sstable_rows", "sstable_bytes"],
  ["Late files", "late_file_rows", "late_file_bytes"],
  ["Lake", "lake_rows", "lake_bytes"],
];

/** @param {NamedRow} row of a table or of the server */
const growthOf = (row) => (row.growth_bytes_per_day === null ? "measuring" : `${bytes(row.growth_bytes_per_day)}/day`);

/** @param {NamedRow} server */
function overview(server) {
  /** @param {string} title @param {string} value @param {string} note */
  const tile = (title, value, note) => html`<div class="card tile"><small>${title}</small><strong>${value}</strong><span class="muted">${note}</span></div>`;
  return html`${server.writes_stopped ? html`<div class="error" role="alert"><strong>Writes have stopped</strong> ${server.writes_stopped}</div>` : nothing}
    <div class="tiles">
      ${tile("Disk free", bytes(server.disk_free_bytes), `of ${bytes(server.disk_total_bytes)}`)}
      ${tile("Growth", growthOf(server), "of all tables")} ${tile("Disk full in", days(server.days_until_full), "at this growth")}
      ${tile("Memory in use", bytes(server.memory_used_bytes), `of ${bytes(server.memory_budget_bytes)}`)}
    </div>`;
}

/** @param {NamedRow} row */
function line(row) {
  return html`<tr>
    <th scope="row">${tableLabel(row.table_schema, row.table_name)}<small>${row.kind}</small><span class="trouble">${row.last_error}</span></th>
    ${AMOUNTS.map(([, rows, size]) => html`<td class="figure">${count(row[rows])}<small>${bytes(row[size])}</small></td>`)}
    <td class="figure">${seconds(row.lake_lag_seconds)}</td>
    <td class="figure">${growthOf(row)}</td>
    <td class="figure">${days(row.days_until_full)}</td>
  </tr>`;
}

/** @param {HTMLElement} root @returns {import("./main.js").Panel} */
export function tablesPanel(root) {
  async function refresh() {
    const [[server], tables] = await Promise.all([select("SELECT * FROM system.server"), select(TABLES)]);
    render(
      html`${overview(server)}
        <div class="card scroll" tabindex="0">
          <table aria-label="Tables">
            <thead>
              <tr>
                <th scope="col">Table</th>
                ${AMOUNTS.map(([title]) => html`<th scope="col" class="figure">${title}<small>rows, bytes</small></th>`)}
                <th scope="col" class="figure">Lake lag</th>
                <th scope="col" class="figure">Growth</th>
                <th scope="col" class="figure">Disk full in<small>by it alone</small></th>
              </tr>
            </thead>
            <tbody>${tables.map(line)}</tbody>
          </table>
          ${tables.length ? nothing : emptyNote("There are no tables or streams yet.")}
        </div>`,
      root,
    );
  }
  return { refresh, everyMs: 2000 };
}
