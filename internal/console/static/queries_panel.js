// The running statements, with their plans.
import { SqlError, select } from "./api.js";
import { bytes, count, seconds } from "./format.js";
import { html, nothing, render, repeat } from "./vendor/libraries.js";
import { badge, emptyNote, errorBox } from "./widgets.js";

/** @typedef {import("./api.js").NamedRow} NamedRow */

const MAX_SHOWN = 200;

/** It is given its own text, to leave itself out. Subscriptions come last, since there may be thousands. */
const RUNNING = `SELECT *, extract(epoch FROM elapsed) AS seconds, count(*) OVER () AS total
  FROM system.queries WHERE query <> $1 ORDER BY kind = 'subscription', id LIMIT ${MAX_SHOWN}`;

/** @param {HTMLElement} root @returns {import("./main.js").Panel} */
export function queriesPanel(root) {
  /** @type {NamedRow[]} */
  let running = [];
  /** @type {SqlError | undefined} */
  let failure;

  /** @param {string | null} id */
  async function cancel(id) {
    failure = await select("SELECT cancel_query($1::bigint)", id).then(refresh).then(() => undefined, SqlError.of);
    draw();
  }

  /** @param {NamedRow} row */
  function card(row) {
    const who = [row.user_name, row.application_name].filter(Boolean).join(" · ");
    const cost = [seconds(row.seconds), row.rows_read && `${count(row.rows_read)} rows read`, `${bytes(row.memory_bytes)} of memory`];
    return html`<article class="card">
      <div class="bar">
        <strong>#${row.id}</strong> ${badge(`${row.kind}`, "plain")} <span class="muted grow">${who}</span>
        ${row.progress === null ? nothing : html`<progress aria-label="Progress" value=${row.progress}></progress>`}
        <span class="muted">${cost.filter(Boolean).join(" · ")}</span>
        <button class="danger" aria-label="Cancel #${row.id}" @click=${() => cancel(row.id)}>Cancel</button>
      </div>
      <pre>${row.query}</pre>
      ${row.plan === null ? nothing : html`<details><summary>Plan</summary><pre>${row.plan}</pre></details>`}
    </article>`;
  }

  function draw() {
    const total = Number(running[0]?.total ?? 0);
    render(
      html`${failure ? errorBox(failure) : nothing} ${repeat(running, ({ id }) => id, card)} ${total ? nothing : emptyNote("Nothing is running.")}
      ${total > MAX_SHOWN ? emptyNote(`${count(total - MAX_SHOWN)} more are in system.queries.`) : nothing}`,
      root,
    );
  }

  async function refresh() {
    running = await select(RUNNING, RUNNING);
    draw();
  }
  return { refresh, everyMs: 1000 };
}
