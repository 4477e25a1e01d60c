// Pieces that several panels show. A value put in a template is always text, never markup.
import { html, nothing } from "./vendor/libraries.js";

/** @param {import("./api.js").SqlError} failure @param {string} [title] */
export function errorBox({ code, message, hint }, title = `Error ${code}`) {
  return html`<div class="error" role="alert"><strong>${title}</strong> ${message}${hint ? html`<div>${hint}</div>` : nothing}</div>`;
}

/** @param {string} text */
export const emptyNote = (text) => html`<p class="empty">${text}</p>`;

/** @param {string} text @param {"good" | "bad" | "plain"} tone */
export const badge = (text, tone) => html`<span class="badge ${tone}">${text}</span>`;
