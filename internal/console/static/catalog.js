// The tables and columns that the user may know of.
import { select } from "./api.js";

/** @typedef {{schema: string, name: string, columns: {name: string, type: string}[]}} Relation */

/** @param {string} name */
export const alwaysQuoted = (name) => `"${name.replaceAll('"', '""')}"`;

/** @param {string} name */
export const quoted = (name) => (/^[a-z_][a-z\d_]*$/.test(name) ? name : alwaysQuoted(name));

/** @returns {Promise<Relation[]>} */
export async function readCatalog() {
  const rows = await select(`SELECT table_schema, table_name, column_name, udt_name FROM information_schema.columns
    ORDER BY table_schema, table_name, ordinal_position`);
  return [...Map.groupBy(rows, (row) => JSON.stringify([row.table_schema, row.table_name])).values()].map((columns) => ({
    schema: `${columns[0].table_schema}`,
    name: `${columns[0].table_name}`,
    columns: columns.map((row) => ({ name: `${row.column_name}`, type: `${row.udt_name}` })),
  }));
}
