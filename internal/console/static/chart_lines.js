// Turns rows into the lines of a time chart.
import { isNumeric } from "./result.js";

/** @typedef {import("./api.js").Column} Column */
/** @typedef {import("./api.js").Row} Row */
/** Positions of columns. With value NONE each measure is drawn. @typedef {{time: number, value: number, split: number}} Axes */
/** The points are exact values by seconds since 1970. @typedef {{label: string, points: Map<number, string>}} Line */

export const NONE = -1;
export const MAX_LINES = 10;

/**
 * Guesses which column tells series apart: a key, else text, else an integer that comes before another number.
 * @param {Column[]} columns @returns {Axes}
 */
export function likelyAxes(columns) {
  const guesses = [
    columns.findIndex((column) => column.key && column.class !== "time"),
    columns.findIndex((column) => column.class === "other"),
    columns.findIndex((column, i) => column.class === "integer" && columns.slice(i + 1).some(isNumeric)),
  ];
  return { time: columns.findIndex((column) => column.class === "time"), value: NONE, split: guesses.find((i) => i !== NONE) ?? NONE };
}

/** Takes a time with no zone as UTC, and gives NaN for one outside the years 1 to 9999. @param {string | null} text */
function secondsOf(text) {
  const [, day, clock = "00:00:00", fraction = "0", sign, offset = ""] =
    text?.match(/^(\d{4}-\d\d-\d\d)(?: (\d\d:\d\d:\d\d)(\.\d+)?(?:([+-])([\d:]+))?)?$/) ?? [];
  const ahead = offset.split(":").reduce((sum, part, i) => sum + Number(part) * 60 ** (2 - i), 0);
  return Date.parse(`${day}T${clock}Z`) / 1000 + Number(fraction) + (sign === "-" ? ahead : -ahead);
}

/**
 * @param {Column[]} columns @param {Row[]} rows @param {Axes} axes
 * @returns {{lines: Line[], otherLines: number, undrawn: number}} undrawn counts the values of those
 *   lines that have no place: their time is NULL or taken, or they are not finite
 */
export function linesOf(columns, rows, { time, value, split }) {
  const measures = value === NONE ? columns.flatMap((column, i) => (isNumeric(column) && i !== split ? [i] : [])) : [value];
  const groups = [...Map.groupBy(rows, (row) => (split === NONE ? "" : row[split]))];
  const byName = new Intl.Collator("en", { numeric: true });
  groups.sort(([a], [b]) => byName.compare(`${a}`, `${b}`));
  const wanted = groups.flatMap(([name, members]) => measures.map((measure) => ({ name, members, measure })));
  let undrawn = 0;
  const lines = wanted.slice(0, MAX_LINES).map(({ name, members, measure }) => {
    /** @type {Line["points"]} */
    const points = new Map();
    for (const row of members) {
      const [at, exact] = [secondsOf(row[time]), row[measure]];
      if (exact === null) continue;
      if (Number.isNaN(at) || points.has(at) || !Number.isFinite(Number(exact))) undrawn++;
      else points.set(at, exact);
    }
    const parts = split === NONE ? [] : [`${columns[split].name} ${name ?? "NULL"}`];
    if (split === NONE || measures.length > 1) parts.push(columns[measure].name);
    return { label: parts.join(" · "), points };
  });
  return { lines, otherLines: wanted.length - lines.length, undrawn };
}
