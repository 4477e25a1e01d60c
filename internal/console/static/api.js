// The calls to the server. stream.go draws the format of an answer.

/** @typedef {(string | null)[]} Row */
/** @typedef {Record<string, string | null>} NamedRow */
/** @typedef {{name: string, type: string, class: "integer" | "number" | "time" | "other", key: boolean}} Column */
/** @typedef {{columns: Column[], push: boolean}} Head */
/** @typedef {{command: string, affected: number, last: boolean}} Done */
/** @typedef {{code: string, message: string, hint?: string, position?: number}} Failure */
/** @typedef {{head?(head: Head): void, row?(row: Row): void, done?(done: Done): void}} Listener */

export const PERMISSION_DENIED = "42501";
const CONNECTION_FAILED = "08006";
const UNAUTHORIZED = 401;

export class SqlError extends Error {
  /** @param {Failure} failure */
  constructor({ code, message, hint, position }) {
    super(message);
    this.code = code;
    this.hint = hint;
    this.position = position;
  }

  /** @param {unknown} thrown */
  static of(thrown) {
    if (thrown instanceof SqlError) return thrown;
    return new SqlError({ code: CONNECTION_FAILED, message: "the server cannot be reached", hint: String(thrown) });
  }
}

/** Always sent, even with no token, so that no password which the browser remembers takes its place. */
export const savedLogin = () => `Bearer ${sessionStorage.getItem("token") ?? ""}`;

/** @param {string} user @param {string} password */
export function passwordLogin(user, password) {
  return `Basic ${btoa(String.fromCodePoint(...new TextEncoder().encode(`${user}:${password}`)))}`;
}

/** @param {string} path @param {string} authorization @param {object} body @param {AbortSignal} [signal] */
function post(path, authorization, body, signal) {
  const headers = { Authorization: authorization, "Content-Type": "application/json" };
  return fetch(path, { method: "POST", headers, body: JSON.stringify(body), signal });
}

/** The guards in front of the console refuse in plain text. @param {Response} response */
async function refusalOf(response) {
  if (response.headers.get("Content-Type") === "application/json") return new SqlError((await response.json()).error);
  return new SqlError({ code: CONNECTION_FAILED, message: await response.text() });
}

/**
 * Keeps a token for this tab.
 * @param {string} authorization
 * @returns {Promise<string>} the user, which is empty on a server that has none
 */
export async function logIn(authorization) {
  const response = await post("login", authorization, {});
  if (!response.ok) throw await refusalOf(response);
  const { user, token } = await response.json();
  sessionStorage.setItem("token", token);
  return user;
}

/** Starts the page again, so that nothing which the user saw stays in it. */
export function logOut() {
  sessionStorage.clear();
  location.reload();
}

/**
 * Runs a script. Aborting the signal ends its statement on the server.
 * @param {string} sql @param {Row} params @param {Listener} listener @param {AbortSignal} [signal]
 */
export async function run(sql, params, listener, signal) {
  const response = await post("sql", savedLogin(), { sql, params }, signal);
  if (response.status === UNAUTHORIZED) logOut();
  if (!response.ok || !response.body) throw await refusalOf(response);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  let isWhole = false;
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = chunk.value.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    for (const line of lines) {
      signal?.throwIfAborted();
      const item = JSON.parse(line);
      if (Array.isArray(item)) listener.row?.(item);
      else if (item.error) throw new SqlError(item.error);
      else if (item.head) listener.head?.(item.head);
      else {
        isWhole = item.done.last;
        listener.done?.(item.done);
      }
    }
  }
  if (!isWhole) throw new SqlError({ code: CONNECTION_FAILED, message: "the answer was cut off" });
}

/** Runs a query with a small result. @param {string} sql @param {Row} params */
export async function select(sql, ...params) {
  /** @type {Column[]} */
  let columns = [];
  /** @type {NamedRow[]} */
  const rows = [];
  await run(sql, params, {
    head: (head) => (columns = head.columns),
    row: (row) => rows.push(Object.fromEntries(columns.map(({ name }, i) => [name, row[i]]))),
  });
  return rows;
}
