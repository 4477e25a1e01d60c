// The form that a server with users shows first.
import { SqlError, logIn, passwordLogin, savedLogin } from "./api.js";
import { html, nothing, render } from "./vendor/libraries.js";
import { errorBox } from "./widgets.js";

/** @param {HTMLElement} root @returns {Promise<string>} */
export function userOnceLoggedIn(root) {
  return logIn(savedLogin()).catch(() => ask(root));
}

/** @param {HTMLElement} root @returns {Promise<string>} */
function ask(root) {
  return new Promise((resolve) => {
    /** @param {SubmitEvent & {target: HTMLFormElement}} event */
    function submit(event) {
      event.preventDefault();
      const [user, password] = [...new FormData(event.target).values()].map(String);
      logIn(user ? passwordLogin(user, password) : `Bearer ${password}`).then(resolve, (thrown) => draw(SqlError.of(thrown)));
    }

    /** @param {SqlError} [failure] */
    function draw(failure) {
      render(
        html`<form class="login card" @submit=${submit}>
          <h1 class="brand"><img src="icon.svg" alt="" />Freshet</h1>
          <label>User <input name="user" autocomplete="username" autofocus /></label>
          <label>Password <input name="password" type="password" autocomplete="current-password" required /></label>
          <p class="muted">For a token, leave the user empty.</p>
          ${failure ? errorBox(failure) : nothing}
          <button class="primary">Log in</button>
        </form>`,
        root,
      );
    }
    draw();
  });
}
