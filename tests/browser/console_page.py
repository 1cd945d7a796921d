"""The console in a browser tab, driven by roles and labels as a person would drive it."""

import shutil
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from support import PATIENCE

AXE = Path(__file__).parents[2] / "static/node_modules/axe-core/axe.min.js"

# A name for this machine that the browser, unlike localhost, does not count as secure.
REMOTE_HOST = "warren.test"

expect.set_options(timeout=PATIENCE * 1000)


@contextmanager
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "chromium is not on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program, args=["--disable-gpu", f"--host-resolver-rules=MAP {REMOTE_HOST} 127.0.0.1"]
        )


class Console:
    """`faults` collects what no page may do: throw, break the content policy, alert or fetch from elsewhere."""

    def __init__(self, browser, url):
        self.url = url
        self.faults = []
        self.page = browser.new_page(viewport={"width": 1360, "height": 900})
        self.page.set_default_timeout(PATIENCE * 1000)
        self.page.on("pageerror", lambda error: self.faults.append(error))
        self.page.on("dialog", lambda alert: self.faults.append(f"alert: {alert.message}"))
        self.page.on("console", lambda line: "Content Security Policy" in line.text and self.faults.append(line.text))
        self.page.on("request", lambda sent: sent.url.startswith(url) or self.faults.append(f"fetched {sent.url}"))
        self.main = self.page.get_by_role("main")
        self.dialog = self.page.get_by_role("dialog")
        self.menu = self.page.get_by_role("navigation")
        self.page.goto(url)

    def log_in(self, user="guest", password="guest"):
        self.fill({"User name": user, "Password": password})
        self.click("Log in")
        expect(self.region("Safety")).to_be_visible()
        return self

    def visit(self, address):
        self.page.goto(f"{self.url}/#/{address}")

    def follow(self, link):
        self.page.get_by_role("link", name=link, exact=True).first.click()

    def button(self, name):
        return self._in_front().get_by_role("button", name=name, exact=True)

    def click(self, name):
        self.button(name).click()

    def submit(self, name):
        """Clicks a dialog's button, and waits until its work is done."""
        self.dialog.get_by_role("button", name=name, exact=True).click()
        expect(self.dialog).to_be_hidden()

    def field(self, label):
        return self._in_front().get_by_label(label, exact=True)

    def fill(self, values):
        for label, value in values.items():
            self.field(label).fill(value)

    def region(self, name):
        return self.page.get_by_role("region", name=name, exact=True)

    def rows(self, table):
        return self.page.get_by_role("table", name=table, exact=True).locator("tbody tr")

    def row(self, table, text):
        return self.rows(table).filter(has=self.page.get_by_text(text, exact=True))

    def figure(self, label):
        return self.page.locator(".figures div").filter(has=self.page.get_by_text(label, exact=True)).locator("dd")

    def wait_until_loaded(self):
        expect(self.page.get_by_role("heading", level=1)).to_be_attached()
        expect(self.page.locator(".loading")).to_have_count(0)

    def wait_for_refreshes(self, path, count=2):
        for _ in range(count):
            self.page.wait_for_event("response", lambda response: f"/api/{path}" in response.url)

    def serious_findings(self, rules=None):
        """What axe-core finds wrong with the page's accessibility."""
        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate(AXE.read_text())
        options = {"resultTypes": ["violations"]} | ({"runOnly": rules} if rules else {})
        violations = self.page.evaluate("async options => (await axe.run(options)).violations", options)
        return [
            f"{violation['id']}: {violation['nodes'][0]['html']}"
            for violation in violations
            if violation["impact"] in ("serious", "critical")
        ]

    def _in_front(self):
        return self.dialog if self.dialog.count() else self.page
