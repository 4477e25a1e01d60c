// One run of the editor's script: its rows, and how it stands.
import { SqlError, run } from "./api.js";
import { countOf, seconds } from "./format.js";
import { Result } from "./result.js";

const WRITES = ["INSERT", "UPDATE", "DELETE"];

export class Execution {
  /** @type {"running" | "done" | "stopped" | "full" | "failed"} */
  state = "running";
  /** @type {Result | undefined} */
  result;
  /** @type {SqlError | undefined} */
  error;
  /** @type {import("./api.js").Done[]} */
  #done = [];
  #abort = new AbortController();
  #seconds = 0;

  /** Settles when the run is over, however it ends. @param {string} sql @param {() => void} changed */
  async run(sql, changed) {
    const start = performance.now();
    /** @type {import("./api.js").Listener} */
    const listener = {
      head: (head) => {
        this.result = new Result(head);
        changed();
      },
      row: (row) => {
        if (!this.result?.take(row)) this.stop("full");
        changed();
      },
      done: (done) => this.#done.push(done),
    };
    try {
      await run(sql, [], listener, this.#abort.signal);
      if (this.state === "running") this.state = "done";
    } catch (thrown) {
      if (this.state === "running") [this.state, this.error] = ["failed", SqlError.of(thrown)];
    }
    this.#seconds = (performance.now() - start) / 1000;
  }

  /** @param {"stopped" | "full"} reason */
  stop(reason = "stopped") {
    if (this.state !== "running") return;
    this.state = reason;
    this.#abort.abort();
  }

  /** Says all that keeps the rows from being the whole answer. */
  summary() {
    const { result, state } = this;
    const last = this.#done.find(({ last }) => last);
    const before = this.#done.filter(({ last }) => !last).length;
    return [
      before && `${countOf(before, "earlier statement")} done`,
      result && countOf(result.rows().length, "row"),
      result?.dropped && `${countOf(result.dropped, "older row")} let go`,
      state === "full" && "the result has more, which were not fetched",
      state === "stopped" && "stopped",
      last && !result && (WRITES.includes(last.command) ? `${last.command}: ${countOf(last.affected, "row")}` : last.command),
      last?.command === "SET" && "it lasts only to the end of its script",
      state === "done" && seconds(this.#seconds),
    ]
      .filter(Boolean)
      .join(" · ");
  }
}
