// What the editor offers: keywords, tables, and the columns of the tables that the text names.
import { quoted } from "./catalog.js";
import * as cm from "./vendor/libraries.js";

/** @typedef {import("./catalog.js").Relation} Relation */
/** @typedef {import("@codemirror/autocomplete").CompletionSource} Source */

// PostgreSQL's own list has many words that are common names of columns here, such as "value".
const keywords = `all allowedlateness alter analyze and as asc asof between by cascade case cast changes check checkpoint conflict create cross
  default delay delete desc distinct do drop else emit end except exists explain filter following for from full function grant group having idle if
  ilike in inner insert intersect into is join lateral left like limit materialized not nothing nulls offset on or order outer over partition
  preceding primary progress recursive refresh returning revoke right schema select set show sink source stream table then to truncate
  unbounded union update using vacuum values view watermark when where window with`.replaceAll(/\s+/g, " ");

const types = "bigint boolean bytea date decimal double int integer interval json jsonb numeric precision real smallint text timestamp timestamptz uuid varchar";

export const dialect = cm.SQLDialect.define({ ...cm.PostgreSQL.spec, keywords, types });

/** @param {Relation} relation */
const columnOptions = ({ columns }) => columns.map(({ name, type }) => ({ label: name, apply: quoted(name), detail: type, boost: 1 }));

/** @param {Relation[]} relations */
export function completionOf(relations) {
  /** @param {string} name */
  const whole = (name) => name.replaceAll(".", "\\.");
  const schema = Object.fromEntries(relations.map((r) => [`${whole(r.schema)}.${whole(r.name)}`, columnOptions(r)]));
  const override = [
    bareColumns(relations),
    cm.schemaCompletionSource({ dialect, schema, defaultSchema: "public" }),
    cm.keywordCompletionSource(dialect, true),
  ];
  return cm.autocompletion({ override, icons: false });
}

/** The library offers a column only after its table and a dot. @param {Relation[]} relations @returns {Source} */
function bareColumns(relations) {
  return (context) => {
    const word = context.matchBefore(/[\w.]*/);
    const token = cm.syntaxTree(context.state).resolveInner(context.pos, -1).name;
    if (!word || word.text.includes(".") || !(word.text || context.explicit) || /String|Comment|Quoted/.test(token)) return null;
    const names = context.state.doc.toString().match(/"(?:[^"]|"")*"|[\p{L}\d_]+/gu) ?? [];
    const named = new Set(names.map((name) => (name.startsWith('"') ? name.slice(1, -1).replaceAll('""', '"') : name.toLowerCase())));
    const read = relations.filter(({ schema, name }) => named.has(name) && (schema === "public" || named.has(schema)));
    return { from: word.from, options: read.flatMap(columnOptions), validFor: /^\w*$/ };
  };
}
