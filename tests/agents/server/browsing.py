"""A person at the page, in Chromium."""

import numpy as np
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

DESKTOP = {"viewport": {"width": 1000, "height": 700}}
FRIENDS_HOST = "friend.test"  # The browser takes it for loopback, but not for localhost.
PHONE = {"viewport": {"width": 360, "height": 700}, "has_touch": True, "is_mobile": True}
SWIPE_STEPS = 5
CAMERA = "(await import('/static/board/board.js')).board.camera"
POINT_OF = f"""async (cell) => {{
    const camera = {CAMERA};
    const [x, y] = camera.pointOf(cell);
    const margin = Math.min(x, y, camera.width - x, camera.height - y);
    if (margin < 60) camera.pan(camera.width / 2 - x, camera.height / 2 - y);
    return {{ x: camera.pointOf(cell)[0], y: camera.pointOf(cell)[1] }};
}}"""


class Visitor:
    """Has their own browser profile. `faults` collects the page's errors and stray requests."""

    def __init__(self, context, url):
        self.page, self.url, self.faults = context.new_page(), url, []
        self.page.on("pageerror", lambda error: self.faults.append(error))
        self.page.on("console", self._heard)
        self.page.on("request", self._requested)
        self.board, self.status = self.page.locator("#board"), self.page.locator("#status")
        self.turns = self.page.get_by_role("list", name="Turns").get_by_role("listitem")

    def open(self, address="/"):
        self.page.goto(address if "://" in address else self.url + address)
        self.page.wait_for_selector("nav [aria-current]", state="attached")
        return self

    def button(self, name):
        return self.page.get_by_role("button", name=name)

    def sees(self, text):
        expect(self.page.locator("body")).to_contain_text(text, use_inner_text=True)

    def start(self, *choices, name=""):
        """Starts a game from the first view, with these radio buttons checked."""
        for choice in choices:
            self.page.get_by_role("radio", name=choice).check()
        if name:
            self.page.get_by_label("Your name").fill(name)
        self.button("Start the game").click()
        return self.at_table()

    def at_table(self):
        """Waits for a table, and gives its id."""
        expect(self.page.get_by_role("list", name="Players")).to_be_visible()
        return self.page.url.rpartition("/")[2]

    def store(self, **items):
        """Puts these in the browser's storage, where the page keeps them."""
        script = "([key, value]) => localStorage.setItem(`hexenv:${key}`, JSON.stringify(value))"
        if self.page.url == "about:blank":
            self.page.goto(f"{self.url}/static/icon.svg")
        for item in items.items():
            self.page.evaluate(script, list(item))
        return self

    def sit(self, table, *seats):
        """Opens a table that was made through the routes, with the tokens of these seats."""
        tokens = [table.tokens[seat] if seat in seats else None for seat in (0, 1)]
        self.store(**{f"seats:{table.id}": tokens}).open(f"/games/{table.id}").at_table()
        return self

    def resign(self, choice="Resign"):
        self.button("Resign").click()
        self.page.get_by_role("dialog").get_by_role("button", name=choice).click()

    def import_text(self, text):
        self.open("/#study").button("Import").click()
        self.page.get_by_label("The record").fill(text)
        self.button("Open").click()

    def paste(self, text):
        self.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
        self.page.evaluate("(text) => navigator.clipboard.writeText(text)", text)
        self.page.keyboard.press("ControlOrMeta+v")

    def point_of(self, cell):
        """Where the cell is on the board, after panning to it if it is near an edge."""
        return self.page.evaluate(POINT_OF, list(cell))

    def pinch(self, *gaps):
        """Two fingers on the board, which move through these distances from each other."""
        self._touch([[(100, 200), (100 + gap, 200)] for gap in gaps])

    def swipe(self, start, end):
        """One finger, between two points of the window."""
        self._touch([[point] for point in np.linspace(start, end, SWIPE_STEPS).tolist()])

    def cell_width(self):
        return self.page.evaluate(f"async () => {CAMERA}.scale")

    def click(self, *cells):
        for cell in cells:
            self.board.click(position=self.point_of(cell))

    def tap(self, *cells):
        for cell in cells:
            self.board.tap(position=self.point_of(cell))

    def press(self, *keys):
        for key in keys:
            self.board.press(key)

    def download(self, button):
        with self.page.expect_download() as download:
            self.button(button).click()
        return download.value.path()

    def barriers(self):
        """The serious faults of accessibility that axe-core finds in what is shown."""
        violations = Axe().run(self.page).response["violations"]
        serious = [each for each in violations if each["impact"] in ("serious", "critical")]
        return [(each["id"], node["html"]) for each in serious for node in each["nodes"]]

    def _touch(self, steps):
        touch = self.page.context.new_cdp_session(self.page)
        for step, points in enumerate(steps):
            fingers = [{"x": x, "y": y, "id": finger} for finger, (x, y) in enumerate(points)]
            kind = "touchMove" if step else "touchStart"
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
        touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    def _heard(self, message):
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            self.faults.append(message.text)

    def _requested(self, request):
        if not request.url.removeprefix("blob:").startswith(self.url):
            self.faults.append(request.url)
