// Figures as people read them. These round, so they are for the panels and never for a result.

/** @typedef {string | number | null | undefined} Figure */

const UNKNOWN = "–";
const whole = new Intl.NumberFormat("en");
const rounded = new Intl.NumberFormat("en", { maximumSignificantDigits: 3, roundingPriority: "morePrecision", maximumFractionDigits: 0 });
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

/** @param {(value: number) => string} spell @returns {(figure: Figure) => string} */
const orUnknown = (spell) => (figure) => (figure == null ? UNKNOWN : spell(Number(figure)));

export const count = orUnknown(whole.format);

export const rate = orUnknown((rows) => `${compact.format(rows)} rows/s`);

export const days = orUnknown((value) => (value > 3650 ? "over 10 years" : `${rounded.format(value)} days`));

export const bytes = orUnknown((size) => {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(Math.abs(size), 1)) / 10), units.length - 1);
  return `${rounded.format(size / 1024 ** power)} ${units[power]}`;
});

export const seconds = orUnknown((value) => {
  if (value < 1) return `${Math.round(value * 1000)} ms`;
  if (value < 120) return `${rounded.format(value)} s`;
  return value < 7200 ? `${rounded.format(value / 60)} min` : `${rounded.format(value / 3600)} h`;
});

/** @param {number} number @param {string} noun */
export const countOf = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/** @param {string | null} schema @param {string | null} name */
export const tableLabel = (schema, name) => (schema === "public" ? `${name}` : `${schema}.${name}`);
