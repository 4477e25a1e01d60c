// The rows of a result that the browser holds. For a push query they are what its changes add up to.

/** @typedef {import("./api.js").Row} Row */

export const MAX_ROWS = 50_000;
const MAX_CHARACTERS = 32_000_000;

/** @param {Row} row */
const sizeOf = (row) => row.reduce((size, value) => size + 1 + (value?.length ?? 0), 0);

/** @param {number} rows @param {number} characters */
const exceedsBounds = (rows, characters) => rows > MAX_ROWS || (rows > 1 && characters > MAX_CHARACTERS);

export class Result {
  /** The rows that were let go to stay within the bounds. */
  dropped = 0;

  /** By order of arrival. @type {Map<number, Row>} */
  #rows = new Map();
  /** An iterator of a Map sees later entries, and does not pass over the removed ones again. */
  #oldest = this.#rows.keys();
  /** The rows of each identity: one for a key, and any number for equal rows. @type {Map<string, Set<number>>} */
  #ids = new Map();
  #nextId = 0;
  #characters = 0;
  /** The changes of the step that is arriving, held back so that no half of one is shown. @type {Row[]} */
  #step = [];
  #stepCharacters = 0;
  /** @type {Row[] | undefined} */
  #listed;
  #key;
  #isKeyed;

  /** @param {import("./api.js").Head} head */
  constructor({ columns, push }) {
    this.isPush = push;
    this.columns = push ? columns.slice(0, -2) : columns;
    this.#key = columns.flatMap(({ key }, i) => (push && key ? [i] : []));
    this.#isKeyed = this.#key.length > 0;
  }

  /** @param {Row} row @returns {boolean} false if a plain result has no room for the row */
  take(row) {
    if (!this.isPush) {
      const fits = !exceedsBounds(this.#rows.size + 1, this.#characters + sizeOf(row));
      if (fits) this.#put(this.#nextId++, row);
      return fits;
    }
    this.#step.push(row);
    this.#stepCharacters += sizeOf(row);
    if (row.at(-1) !== null || exceedsBounds(this.#step.length, this.#stepCharacters)) {
      for (const change of this.#step) this.#apply(change.at(-2), change.slice(0, -2));
      this.#step = [];
      this.#stepCharacters = 0;
    }
    return true;
  }

  /** A push query's come in the order of its key, or else newest first. The same array until they change. */
  rows() {
    if (!this.#listed) {
      this.#listed = [...this.#rows.values()];
      if (this.#isKeyed) this.#listed.sort((a, b) => this.#compare(a, b));
      else if (this.isPush) this.#listed.reverse();
    }
    return this.#listed;
  }

  /** @param {string | null | undefined} op @param {Row} row */
  #apply(op, row) {
    if (op === "progress") return;
    // An aggregate with no GROUP BY is upserted by a key of no columns.
    this.#isKeyed ||= op === "upsert";
    const identity = this.#identityOf(row);
    const [present] = this.#ids.get(identity) ?? [];
    if (op !== "insert" && present !== undefined) this.#remove(present);
    if (op === "delete") return;
    this.#ids.set(identity, (this.#ids.get(identity) ?? new Set()).add(this.#nextId));
    this.#put(this.#nextId++, row);
    for (; exceedsBounds(this.#rows.size, this.#characters); this.dropped++) this.#remove(/** @type {number} */ (this.#oldest.next().value));
  }

  /** A float's two zeros are equal, though they are spelled apart. @param {Row} row */
  #identityOf(row) {
    const values = row.map((value, i) => (value === "-0" && this.columns[i].class === "number" ? "0" : value));
    return JSON.stringify(this.#isKeyed ? this.#key.map((i) => values[i]) : values);
  }

  /** @param {number} id @param {Row} row */
  #put(id, row) {
    this.#rows.set(id, row);
    this.#characters += sizeOf(row);
    this.#listed = undefined;
  }

  /** @param {number} id */
  #remove(id) {
    const row = /** @type {Row} */ (this.#rows.get(id));
    const identity = this.#identityOf(row);
    const equals = this.#ids.get(identity);
    equals?.delete(id);
    if (!equals?.size) this.#ids.delete(identity);
    this.#rows.delete(id);
    this.#characters -= sizeOf(row);
    this.#listed = undefined;
  }

  /** @param {Row} a @param {Row} b */
  #compare(a, b) {
    for (const i of this.#key) {
      const [x, y] = [a[i] ?? "", b[i] ?? ""];
      if (x !== y) return (isNumeric(this.columns[i]) && Number(x) - Number(y)) || (x < y ? -1 : 1);
    }
    return 0;
  }
}

/** @param {import("./api.js").Column} column */
export const isNumeric = (column) => column.class === "integer" || column.class === "number";
