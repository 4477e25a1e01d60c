// The frame of the page: which panel is shown, and keeping that one fresh.
import { SqlError, logOut } from "./api.js";
import { userOnceLoggedIn } from "./login.js";
import { queriesPanel } from "./queries_panel.js";
import { sqlPanel } from "./sql_panel.js";
import { tablesPanel } from "./tables_panel.js";
import { topologyPanel } from "./topology_panel.js";
import { html, nothing, render } from "./vendor/libraries.js";
import { errorBox } from "./widgets.js";

/** @typedef {{refresh(): Promise<void>, everyMs: number}} Panel */

const user = await userOnceLoggedIn(document.body);

const pages = Object.entries({ SQL: sqlPanel, Topology: topologyPanel, Tables: tablesPanel, Queries: queriesPanel }).map(
  ([title, mount]) => {
    const element = document.createElement("main");
    element.className = title.toLowerCase();
    return { title, hash: `#${title.toLowerCase()}`, element, panel: mount(element) };
  },
);

const shownPage = () => pages.find(({ hash }) => hash === location.hash) ?? pages[0];

/** Panels are hidden and not removed, so a push query goes on behind the others. @param {SqlError} [failure] */
function draw(failure) {
  const shown = shownPage();
  document.title = `${shown.title} · Freshet`;
  for (const page of pages) page.element.hidden = page !== shown;
  render(
    html`<header>
        <span class="brand"><img src="icon.svg" alt="" />Freshet</span>
        <nav>${pages.map((page) => html`<a href=${page.hash} aria-current=${page === shown ? "page" : "false"}>${page.title}</a>`)}</nav>
        <span class="muted">${user || "Open server"}</span>
        ${user ? html`<button @click=${logOut}>Log out</button>` : nothing}
      </header>
      ${failure ? errorBox(failure, "This page is out of date") : nothing} ${pages.map(({ element }) => element)}`,
    document.body,
  );
}

/** Counts changes of page, each of which ends the loop before it. */
let turn = 0;

async function keepFresh() {
  const ownTurn = ++turn;
  const { panel } = shownPage();
  draw();
  while (ownTurn === turn && !document.hidden) {
    const failure = await panel.refresh().then(() => undefined, SqlError.of);
    if (ownTurn === turn) draw(failure);
    await new Promise((resolve) => setTimeout(resolve, panel.everyMs));
  }
}

addEventListener("hashchange", keepFresh);
document.addEventListener("visibilitychange", keepFresh);
keepFresh();
