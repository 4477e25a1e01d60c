// Draws the topology, and the details of one node.
import { rate } from "./format.js";
import { readTopology } from "./topology.js";
import { layOut } from "./topology_layout.js";
import { html, nothing, render, repeat, svg } from "./vendor/libraries.js";
import { badge, emptyNote } from "./widgets.js";

/** @typedef {import("./topology.js").Node} Node */

const HEALTHY = ["running", "active", "following"];

/** @param {Node} node */
const stateOf = ({ state, error }) => (state ? badge(state, error ? "bad" : HEALTHY.includes(state) ? "good" : "plain") : nothing);

/** @param {Node} node */
function details(node) {
  const facts = Object.entries({ Error: node.error, ...node.details }).filter(([, value]) => value !== null);
  return html`<section class="card details" aria-label="Details">
    <h2>${node.name} <span class="muted">${node.kind}</span></h2>
    <dl>${facts.map(([name, value]) => html`<dt>${name}</dt><dd>${value}</dd>`)}</dl>
  </section>`;
}

/** @param {HTMLElement} root @returns {import("./main.js").Panel} */
export function topologyPanel(root) {
  /** @type {import("./topology.js").Topology} */
  let topology = { nodes: [], edges: [] };
  let layout = layOut([]);
  let selected = "";

  /** @param {Node} node */
  function box(node) {
    const corner = layout.corners.get(node.id);
    const toggle = () => {
      selected = selected === node.id ? "" : node.id;
      draw();
    };
    return html`<button class="node ${node.role} ${node.error ? "failing" : ""}" aria-pressed=${node.id === selected} @click=${toggle}
      .style=${corner ? `position: absolute; left: ${corner.x}px; top: ${corner.y}px` : ""}>
      <span class="spread"><small>${node.kind}</small> ${stateOf(node)}</span>
      <strong>${node.name}</strong>
      <span class="spread muted"><span>${rate(node.rate)}</span> <span>${node.lag}</span></span>
      <span class="trouble">${node.error ?? node.warning}</span>
    </button>`;
  }

  function draw() {
    const { nodes, edges } = topology;
    const byId = new Map(nodes.map((node) => [node.id, node]));
    const { joined = [], alone = [] } = Object.groupBy(nodes, ({ id }) => (layout.corners.has(id) ? "joined" : "alone"));
    const chosen = byId.get(selected);
    /** @param {Node[]} some */
    const boxes = (some) => repeat(some, ({ id }) => id, box);
    /** @param {[string, string]} ends @param {number} i */
    const arrow = (ends, i) => svg`<path class="edge ${ends.every((id) => byId.get(id)?.rate) ? "flowing" : ""}" d=${layout.paths[i]} />`;
    render(
      html`<div class="scroll">
          <div class="graph" .style=${`width: ${layout.width}px; height: ${layout.height}px`}>
            <svg width=${layout.width} height=${layout.height} aria-hidden="true">
              <marker id="arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="5" markerHeight="5" orient="auto"><path d="M0 0 8 4 0 8z" /></marker>
              ${edges.map(arrow)}
            </svg>
            ${boxes(joined)}
          </div>
          ${joined.length && alone.length ? html`<h2>Not connected</h2>` : nothing}
          <div class="alone">${boxes(alone)}</div>
          ${nodes.length ? nothing : emptyNote("There are no tables or streams yet.")}
        </div>
        ${chosen ? details(chosen) : nothing}`,
      root,
    );
  }

  async function refresh() {
    const read = await readTopology();
    if (JSON.stringify(read.edges) !== JSON.stringify(topology.edges)) layout = layOut(read.edges);
    topology = read;
    draw();
  }
  return { refresh, everyMs: 2000 };
}
