"""Finds what is wrong with the page that a browser shows."""

import os
import re
from pathlib import Path

from tests import cast

LAPTOP, NARROW = {"width": 1280, "height": 800}, {"width": 400, "height": 800}
STANDARDS = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa", "best-practice"]
# The markup is the same in all three, so a later pass repeats only the rules that can differ.
PASSES = {
    "light": ("light", LAPTOP, STANDARDS),
    "dark": ("dark", LAPTOP, ["color-contrast", "link-in-text-block"]),
    "narrow": ("light", NARROW, ["scrollable-region-focusable", "target-size"]),
}

_FAULTS = """async (runOnly) => {
    // A part that refreshes itself must hold still meanwhile.
    const hold = (event) => event.preventDefault();
    addEventListener("htmx:beforeSwap", hold);
    await new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)));
    const { violations } = await axe.run({ runOnly, preload: false, resultTypes: ["violations"] });
    removeEventListener("htmx:beforeSwap", hold);
    const faults = violations.map(({ id, nodes: [first, ...more] }) =>
        `${id} at ${first.target} and ${more.length} more: ${first.failureSummary}`);
    const { scrollWidth, clientWidth } = document.documentElement;
    if (scrollWidth > clientWidth) faults.push(`overflows by ${scrollWidth - clientWidth} px`);
    return faults;
}"""


class Inspector:
    def __init__(self, browser, url, axe):
        self.url, self.axe, self.faults, self.heard = url, axe, [], []
        self.page = page = browser.new_page(base_url=url, viewport=LAPTOP)
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: self.heard.append(f"script: {error}"))
        page.on("console", self._logged)
        page.on("request", self._requested)
        page.on("response", self._answered)

    def _logged(self, line):
        """Chromium reports here whatever the security policy refuses."""
        own_status = "status of" in line.text and line.location["url"] == self.document
        if line.type == "error" and not own_status:
            self.heard.append(f"console: {line.text} {line.location['url']}")

    def _requested(self, request):
        if request.is_navigation_request():
            self.document = request.url
        if not request.url.startswith(f"{self.url}/"):
            self.heard.append(f"another host: {request.url}")

    def _answered(self, response):
        if response.request.is_navigation_request():
            policy = response.headers.get("content-security-policy", "")
            sources = {source for part in policy.split(";") for source in part.split()[1:]}
            if "default-src" not in policy or not sources <= {"'self'", "'none'"}:
                self.heard.append(f"a loose policy: {policy}")

    def become(self, user):
        """With None, a stranger."""
        self.page.goto("about:blank")
        self.page.context.clear_cookies()
        if user:
            session = cast.client_of(user).cookies["sessionid"].value
            cookie = {"name": "sessionid", "value": session, "url": self.url}
            self.page.context.add_cookies([cookie])

    def visit(self, name, address, status=200):
        assert self.page.goto(address).status == status, name
        self.inspect(name)

    def send(self, fields):
        """Fill in the page's form, by its labels."""
        for label, value in fields.items():
            self.page.get_by_label(label, exact=True).fill(value)
        with self.page.expect_navigation():
            self.page.locator("main button.primary").click()

    def inspect(self, name, passes=tuple(PASSES)):
        """If SCREENSHOTS names a folder, this also keeps pictures there."""
        page = self.page
        page.wait_for_load_state()
        if not page.evaluate("'axe' in window"):
            page.evaluate(self.axe)
        for one in passes:
            scheme, viewport, rules = PASSES[one]
            page.emulate_media(color_scheme=scheme)
            page.set_viewport_size(viewport)
            self.faults += [f"{name}, {one}: {fault}" for fault in page.evaluate(_FAULTS, rules)]
            if folder := os.environ.get("SCREENSHOTS"):
                path = Path(folder, "looks", re.sub(r"\W+", "-", name) + f".{one}.png")
                page.evaluate("for (const image of document.images) image.loading = 'eager'")
                page.wait_for_function("() => [...document.images].every((one) => one.complete)")
                page.screenshot(path=path, full_page=True, caret="initial")
        page.set_viewport_size(LAPTOP)
        self.faults += [f"{name}: {fault}" for fault in self.heard]
        self.heard.clear()

    def report(self):
        return "\n".join(re.sub(r"\s+", " ", fault) for fault in self.faults)
