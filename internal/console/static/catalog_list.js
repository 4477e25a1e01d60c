// The list of tables beside the editor.
import { html } from "./vendor/libraries.js";

/** @typedef {import("./catalog.js").Relation} Relation */

const SERVER_SCHEMAS = ["system", "information_schema", "pg_catalog"];

/** @param {Relation[]} relations @param {(relation: Relation) => void} pick */
export function catalogList(relations, pick) {
  const schemas = [...Map.groupBy(relations, ({ schema }) => schema)];
  schemas.sort(([a], [b]) => SERVER_SCHEMAS.indexOf(a) - SERVER_SCHEMAS.indexOf(b));
  /** @param {Relation} relation */
  const item = (relation) =>
    html`<button title=${relation.columns.map(({ name, type }) => `${name} ${type}`).join("\n")} @click=${() => pick(relation)}>${relation.name}</button>`;
  return html`<aside aria-label="Tables">
    ${schemas.map(
      ([schema, members]) => html`<details ?open=${!SERVER_SCHEMAS.includes(schema)}><summary>${schema}</summary>${members.map(item)}</details>`,
    )}
  </aside>`;
}
