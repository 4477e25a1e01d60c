// The SQL editor.
import { completionOf, dialect } from "./completion.js";
import * as cm from "./vendor/libraries.js";

/** @typedef {{sql: string, from: number, document: string}} Script */

const colours = cm.HighlightStyle.define([
  { tag: cm.tags.keyword, color: "var(--keyword)" },
  { tag: cm.tags.string, color: "var(--good)" },
  { tag: [cm.tags.number, cm.tags.bool, cm.tags.null], color: "var(--literal)" },
  { tag: cm.tags.typeName, color: "var(--accent)" },
  { tag: cm.tags.comment, color: "var(--muted)", fontStyle: "italic" },
]);

const theme = cm.EditorView.theme({
  "&": { height: "100%" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { fontFamily: "var(--mono)", fontSize: "13px", lineHeight: "1.6" },
  ".cm-content": { padding: "8px 0", caretColor: "var(--text)" },
  ".cm-gutters": { background: "none", border: "none", color: "var(--muted)", padding: "0 4px" },
  ".cm-tooltip": { background: "var(--surface)", border: "1px solid var(--line)", borderRadius: "6px" },
  ".cm-tooltip-autocomplete ul li[aria-selected]": { background: "var(--accent)", color: "var(--surface)" },
  ".cm-lintRange-error": { backgroundImage: "none", backgroundColor: "var(--bad-wash)", textDecoration: "underline wavy var(--bad)" },
});

export class Editor {
  element = document.createElement("div");
  #completion = new cm.Compartment();
  #view;

  /** @param {() => void} run */
  constructor(run) {
    this.element.className = "editor";
    // In a shadow root CodeMirror needs no inline style sheet, which the page's policy forbids.
    const root = this.element.attachShadow({ mode: "open" });
    this.#view = new cm.EditorView({
      root,
      parent: root,
      doc: sessionStorage.getItem("draft") ?? "",
      extensions: [
        cm.keymap.of([
          {
            key: "Mod-Enter",
            run: (view) => {
              cm.closeCompletion(view);
              run();
              return true;
            },
          },
          // With no completion open, Tab leaves the editor.
          { key: "Tab", run: cm.acceptCompletion },
          ...cm.closeBracketsKeymap,
          ...cm.defaultKeymap,
          ...cm.historyKeymap,
        ]),
        dialect,
        this.#completion.of(completionOf([])),
        cm.syntaxHighlighting(colours),
        theme,
        cm.lineNumbers(),
        cm.history(),
        cm.bracketMatching(),
        cm.closeBrackets(),
        cm.placeholder("Write SQL. End a query with EMIT CHANGES to watch it live."),
        cm.EditorView.contentAttributes.of({ "aria-label": "SQL" }),
      ],
    });
    addEventListener("pagehide", () => {
      // There is no token after a log-out, which must leave no draft either.
      if (sessionStorage.getItem("token")) sessionStorage.setItem("draft", this.#view.state.doc.toString());
    });
  }

  /** The selection, or else all the text. @returns {Script} */
  script() {
    const { doc, selection } = this.#view.state;
    const { from, to } = selection.main.empty ? { from: 0, to: doc.length } : selection.main;
    return { sql: doc.sliceString(from, to), from, document: doc.toString() };
  }

  /** Adds a statement at the end, selected so that it runs alone. @param {string} sql */
  append(sql) {
    const end = this.#view.state.doc.length;
    const insert = `${end ? "\n" : ""}${sql}`;
    this.#view.dispatch({ changes: { from: end, insert }, selection: { anchor: end, head: end + insert.length }, scrollIntoView: true });
    this.#view.focus();
  }

  /** @param {import("./catalog.js").Relation[]} relations */
  complete(relations) {
    this.#view.dispatch({ effects: this.#completion.reconfigure(completionOf(relations)) });
  }

  clearError() {
    this.#view.dispatch(cm.setDiagnostics(this.#view.state, []));
  }

  /** Marks the word to blame, unless the text has changed. @param {Script} script @param {import("./api.js").SqlError} error */
  markError(script, { position, message }) {
    const { state } = this.#view;
    if (!position || state.doc.toString() !== script.document) return;
    // The server counts code points, and the editor UTF-16 units.
    const from = script.from + [...script.sql].slice(0, position - 1).join("").length;
    const to = state.wordAt(from)?.to ?? from;
    const marked = { from, to: Math.min(Math.max(to, from + 1), state.doc.length), message };
    this.#view.dispatch(cm.setDiagnostics(state, [{ ...marked, severity: "error" }]), { effects: cm.EditorView.scrollIntoView(from) });
  }
}
