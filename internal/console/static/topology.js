// Reads how rows flow through the server, as a graph.
import { PERMISSION_DENIED, SqlError, select } from "./api.js";
import { count, countOf, seconds, tableLabel } from "./format.js";
import { Rates } from "./rates.js";

/** @typedef {import("./api.js").NamedRow} NamedRow */
/**
 * @typedef {object} Node
 * @property {string} id
 * @property {"source" | "table" | "view" | "sink" | "subscriber"} role
 * @property {string} kind
 * @property {string} name
 * @property {string | null} state
 * @property {string} lag
 * @property {string | null} error
 * @property {string} [warning]
 * @property {Map<string, number>} counters rows so far, by an id for each counter
 * @property {number} [rate]
 * @property {Record<string, string | null>} details
 */
/** @typedef {{nodes: Node[], edges: [string, string][]}} Topology */

/** More subscribers than this to the same tables are shown as one node. */
const CROWD = 4;

const TABLES = `SELECT table_schema, table_name, t.kind, t.rows, rows_written, extract(epoch FROM lake_lag) AS lake_lag,
    state, extract(epoch FROM lag) AS lag, late_rows, definition, coalesce(v.last_error, t.last_error) AS last_error
  FROM system.tables t LEFT JOIN system.views v ON view_schema = table_schema AND view_name = table_name ORDER BY 1, 2`;
/** A sink has a subscription of the server's own, for which the sink's node stands. */
const SUBSCRIPTIONS = `SELECT id, query, application_name, user_name, state, rows_sent, extract(epoch FROM lag) AS lag
  FROM system.subscriptions WHERE (user_name IS NULL AND application_name LIKE 'sink "%') IS NOT TRUE ORDER BY id`;

/** @param {(string | null)[]} parts */
const idOf = (...parts) => JSON.stringify(parts);
/** @param {NamedRow} row */
const tableIdOf = (row) => idOf("table", row.table_schema, row.table_name);
/** @param {NamedRow} row */
const linkIdOf = (row) => idOf(row.kind, row.table_schema, row.table_name, row.name);

/** @param {NamedRow} row @returns {Node} */
function tableNode(row) {
  const isView = row.state !== null;
  return {
    id: tableIdOf(row),
    role: isView ? "view" : "table",
    kind: isView && row.kind === "stream" ? "derived stream" : `${row.kind}`,
    name: tableLabel(row.table_schema, row.table_name),
    state: row.state,
    lag: isView ? `lag ${seconds(row.lag)}` : `lake lag ${seconds(row.lake_lag)}`,
    error: row.last_error,
    warning: Number(row.late_rows) ? countOf(Number(row.late_rows), "late row") : undefined,
    counters: new Map([[tableIdOf(row), Number(row.rows_written)]]),
    details: { Rows: count(row.rows), "Lake lag": seconds(row.lake_lag), Definition: row.definition },
  };
}

/** @param {NamedRow} row @returns {Node} */
function linkNode(row) {
  return {
    id: linkIdOf(row),
    role: row.kind === "source" ? "source" : "sink",
    kind: `${row.connector} ${row.kind}`,
    name: `${row.name}`,
    state: row.state,
    lag: `lag ${count(row.lag)} ${row.lag_unit ?? ""}`,
    error: row.last_error,
    warning: Number(row.rejects) ? `${countOf(Number(row.rejects), "message")} rejected` : undefined,
    counters: new Map([[linkIdOf(row), Number(row.rows)]]),
    details: { Rows: count(row.rows), Position: row.position, "Ignored keys": row.ignored_keys, Options: row.options },
  };
}

/** @param {NamedRow[]} rows one subscription, or a crowd, which shows its slowest @returns {Node} */
function subscriberNode(rows) {
  const slowest = rows.reduce((a, b) => (Number(b.lag) > Number(a.lag) ? b : a));
  const isCrowd = rows.length > 1;
  return {
    id: idOf("subscriber", rows[0].id),
    role: "subscriber",
    kind: isCrowd ? "subscribers" : "subscriber",
    name: isCrowd ? countOf(rows.length, "subscriber") : `${slowest.application_name ?? slowest.user_name ?? "client"} #${slowest.id}`,
    state: slowest.state,
    lag: `lag ${seconds(slowest.lag)}`,
    error: null,
    counters: new Map(rows.map((row) => [idOf("subscriber", row.id), Number(row.rows_sent)])),
    details: { [isCrowd ? "Slowest" : "Id"]: slowest.id, User: slowest.user_name, "Rows sent": count(slowest.rows_sent), Query: slowest.query },
  };
}

/** Sources and sinks are for admins. @param {unknown} thrown @returns {NamedRow[]} */
function noneIfDenied(thrown) {
  if (SqlError.of(thrown).code === PERMISSION_DENIED) return [];
  throw thrown;
}

const rates = new Rates();

/** @returns {Promise<Topology>} */
export async function readTopology() {
  const [tables, links, subscriptions, inputs] = await Promise.all([
    select(TABLES),
    select("SELECT * FROM system.sources ORDER BY name").catch(noneIfDenied),
    select(SUBSCRIPTIONS),
    select("SELECT DISTINCT * FROM system.inputs ORDER BY table_schema, table_name, view_schema, view_name"),
  ]);
  const nodes = [...tables.map(tableNode), ...links.map(linkNode)];
  /** @type {Topology["edges"]} */
  const edges = links.map((row) => (row.kind === "source" ? [linkIdOf(row), tableIdOf(row)] : [tableIdOf(row), linkIdOf(row)]));
  const bySubscription = Map.groupBy(inputs, (row) => row.subscription);
  for (const row of bySubscription.get(null) ?? []) edges.push([tableIdOf(row), idOf("table", row.view_schema, row.view_name)]);

  /** @param {NamedRow} subscription */
  const inputsOf = ({ id }) => (bySubscription.get(id) ?? []).map(tableIdOf);
  for (const alike of Map.groupBy(subscriptions, (row) => inputsOf(row).join()).values()) {
    for (const node of alike.length > CROWD ? [subscriberNode(alike)] : alike.map((row) => subscriberNode([row]))) {
      nodes.push(node);
      for (const input of inputsOf(alike[0])) edges.push([input, node.id]);
    }
  }

  const perSecond = rates.update(new Map(nodes.flatMap(({ counters }) => [...counters])));
  for (const node of nodes) {
    const known = [...node.counters.keys()].flatMap((id) => perSecond.get(id) ?? []);
    if (known.length > 0) node.rate = known.reduce((a, b) => a + b);
  }
  // The four queries are of four moments, and a push query may read a system table.
  const ids = new Set(nodes.map(({ id }) => id));
  return { nodes, edges: edges.filter((ends) => ends.every((id) => ids.has(id))) };
}
