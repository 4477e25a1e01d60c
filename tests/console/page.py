"""The console in a browser, as a user works it."""

from playwright.sync_api import Locator, Page, expect

from tests.links import eventually


class Console:
    def __init__(self, page: Page) -> None:
        self.page = page
        self.editor = page.get_by_role("textbox", name="SQL")
        self.status = page.get_by_role("status")
        self.alert = page.get_by_role("alert")

    def go(self, panel: str) -> None:
        self.page.get_by_role("link", name=panel).click()

    def press(self, button: str) -> None:
        self.page.get_by_role("button", name=button, exact=True).click()

    def log_in(self, user: str, password: str) -> None:
        self.page.get_by_label("User").fill(user)
        self.page.get_by_label("Password").fill(password)
        self.page.keyboard.press("Enter")

    def write(self, sql: str) -> None:
        self.editor.press("Control+a")
        self.editor.press("Backspace")
        self.page.keyboard.insert_text(sql)
        expect(self.editor).to_have_text(sql, use_inner_text=True)

    def run(self, sql: str) -> None:
        self.write(sql)
        self.editor.press("Control+Enter")
        expect(self.status).to_have_attribute("aria-busy", "false")

    def subscribe(self, sql: str) -> None:
        self.write(sql)
        self.editor.press("Control+Enter")
        expect(self.page.get_by_text("Live", exact=True)).to_be_visible()

    def rows(self) -> list[list[str]]:
        lines = self.page.get_by_role("table", name="Result").locator("tbody tr")
        return list(lines.evaluate_all("rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"))

    def comes_to_hold(self, rows: list[list[str]]) -> None:
        eventually(lambda: sorted(self.rows()) == sorted(rows))

    def node(self, name: str) -> Locator:
        return self.page.locator(".node").filter(has=self.page.get_by_text(name, exact=True))
