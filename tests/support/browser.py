"""Chromium on pages that are served from loopback. The canvas is read by noting the texts that are drawn on it."""

import math
import shutil
import sys
import threading
from contextlib import contextmanager, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from playwright.sync_api import TimeoutError as TimedOut
from playwright.sync_api import sync_playwright

RUNTIME = Path(sys.prefix) / "web/node_modules/pyodide"
SECONDS_TO_HANG = 120
_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
_NOTING = """
const { fill, fillText, reset } = CanvasRenderingContext2D.prototype;
CanvasRenderingContext2D.prototype.reset = function () {
  Object.assign(this.canvas, { texts: [], dots: [] });
  reset.call(this);
};
window.Path2D = class extends Path2D {
  constructor(path) {
    super(path);
    this.dot = path.match(/^M(\\S+) (\\S+?)h0.00a(\\S+) .*?v0.00a/)?.slice(1).map(Number);
  }
};
CanvasRenderingContext2D.prototype.fill = function (path) {
  const at = path?.dot && this.getTransform().transformPoint({ x: path.dot[0], y: path.dot[1] + path.dot[2] });
  if (at) this.canvas.dots?.push([at.x / devicePixelRatio, at.y / devicePixelRatio]);
  fill.call(this, path);
};
CanvasRenderingContext2D.prototype.fillText = function (text, x, y, width) {
  const size = parseFloat(this.font.match(/[\\d.]+px/));
  const middle = this.getTransform().transformPoint({ x: x + width / 2, y: y - size / 3 });
  this.canvas.texts?.push([text, middle.x / devicePixelRatio, middle.y / devicePixelRatio]);
  fillText.call(this, text, x, y, width);
};
"""


@contextmanager
def chromium():
    program = shutil.which("chromium")
    assert program, "these tests need Chromium: `python3 dev.py test` installs it"
    assert RUNTIME.is_dir(), "these tests need Pyodide: `python3 dev.py test` installs it"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_QUIET)


class _Handler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        self.server.asked.append(self.path.partition("?")[0])


@contextmanager
def served(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Handler, directory=folder)) as server:
        server.asked, server.address = [], f"http://127.0.0.1:{server.server_port}/"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


class Tab:
    def __init__(self, context):
        context.set_default_timeout(SECONDS_TO_HANG * 1000)
        context.add_init_script(_NOTING)
        self.page, self.errors = context.new_page(), []
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.on("console", lambda entry: "Traceback" in entry.text and self.errors.append(entry.text))

    def control(self, key):
        return self.page.locator(f'[data-key="{key}"]')

    def enter(self, key, text):
        self.control(key).locator("input").fill(text)
        self.control(key).locator("input").press("Enter")

    def says(self, key, words):
        """Waits until a control holds these words, or a drawing has them."""
        self.page.locator(f'[data-key="{key}"]:is(:has-text("{words}"), [aria-label*="{words}"])').first.wait_for()

    @property
    def canvas(self):
        return self.page.locator(".wg-canvas")

    def texts(self):
        return [text for text, _, _ in self.canvas.evaluate("canvas => canvas.texts ?? []")]

    def shows(self, text, is_wanted=True):
        found = "document.querySelector('.wg-canvas')?.texts?.some((each) => each[0] === text) ?? false"
        with suppress(TimedOut):
            self.page.wait_for_function(f"([text, wanted]) => ({found}) === wanted", arg=[text, is_wanted])
        assert (text in self.texts()) == is_wanted, f"{text}: the canvas shows {self.texts()}"

    def place(self, text):
        self.shows(text)
        box = self.canvas.bounding_box()
        _, x, y = next(each for each in reversed(self.canvas.evaluate("canvas => canvas.texts")) if each[0] == text)
        return box["x"] + x, box["y"] + y

    def port(self, text, side):
        """Of the node that shows this text: the nearest dot on that side."""
        x, y = self.place(text)
        box, dots = self.canvas.bounding_box(), self.canvas.evaluate("canvas => canvas.dots")
        dots = [(box["x"] + across, box["y"] + down) for across, down in dots]
        return min((dot for dot in dots if (dot[0] > x) == (side == "right")), key=lambda dot: math.dist(dot, (x, y)))

    def drag(self, start, end):
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=3)
        self.page.mouse.up()

    def downloaded(self, key):
        with self.page.expect_download() as download:
            self.control(key).click()
        return download.value.path()
