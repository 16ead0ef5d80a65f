"""A published page in Chromium, from loopback. It needs what `python3 dev.py test` installs."""

import statistics
import tempfile
from pathlib import Path

from benchmarks.timing import duration, ratio, table
from support.browser import RUNTIME, Tab, chromium, served
from wiregrad.cli import main

FORMULA = "L = (tanh(a*x + b*y + c) * v + relu(d*x) - t)^2 / 2"
BARE = """<script type=module>
const code = `const { loadPyodide } = await import("${location.origin}/runtime/pyodide.mjs");
const indexURL = "${location.origin}/runtime/";
(await loadPyodide({ indexURL, packages: [indexURL + "WHEEL"] })).pyimport("numpy"); postMessage(0)`;
const worker = new Worker(URL.createObjectURL(new Blob([code], { type: "text/javascript" })), { type: "module" });
worker.onmessage = () => { window.liveAt = performance.now() };
</script>"""
NOTE_LIVE = """new MutationObserver(() => {
  if (document.getElementById("still")?.hidden) window.liveAt ??= performance.now();
}).observe(document, { subtree: true, attributes: true })"""
FIRST_PAINT = "() => performance.getEntriesByName('first-contentful-paint')[0]?.startTime"
# From the pointer's event to the end of the drawing that has other numbers.
DRAG = """async ([x, y]) => {
  const canvas = document.querySelector(".wg-canvas"), times = [];
  for (let n = 1; n <= 60; n++) {
    const [before, start] = [canvas.texts.map((each) => each[0]).join(), performance.now()];
    canvas.dispatchEvent(new PointerEvent("pointermove", { clientX: x + 20 + 7 * n, clientY: y, pointerId: 1 }));
    while (canvas.texts.map((each) => each[0]).join() === before) {
      if (performance.now() - start > 5000) throw new Error("the drag changed nothing");
      await new Promise((go) => setTimeout(go));
    }
    times.push(performance.now() - start);
  }
  return times;
}"""


def page():
    with tempfile.TemporaryDirectory() as name, chromium() as browser, served(site := Path(name)) as server:
        main(["formula", FORMULA, "--set", "x=0.37", "a=2", "d=3", "-o", graph := f"{name}/task.wg.json"])
        main(["publish", graph, "-o", name, "--runtime", str(RUNTIME)])
        (site / "empty.html").write_text("<!doctype html><p>.")
        (site / "bare.html").write_text(BARE.replace("WHEEL", next(RUNTIME.glob("numpy-*.whl")).name))

        def visit(name, *signs):
            (tab := Tab(browser.new_context())).page.add_init_script(NOTE_LIVE)
            server.asked.clear()
            tab.page.goto(server.address + name)
            return tab, [tab.page.wait_for_function(sign, polling=100).json_value() / 1000 for sign in signs]

        rounds, live = [], "() => window.liveAt"
        for _ in range(3):
            rounds.append([])
            for name, *signs in (("empty.html", FIRST_PAINT), ("bare.html", live), ("index.html", FIRST_PAINT, live)):
                tab, times = visit(name, *signs)
                rounds[-1] += times
                tab.page.context.close()
        empty, bare, picture, alive = zip(*rounds, strict=True)
        tab, _ = visit("index.html", live)
        size = sum((site / name[1:]).stat().st_size for name in {*server.asked} if not name.startswith("/runtime"))
        tab.page.mouse.move(*(at := tab.place("0.37")))
        tab.page.mouse.down()
        tab.page.mouse.move(at[0] + 20, at[1])
        frames = [each * 0.06 for each in tab.page.evaluate(DRAG, at)]
    table(
        ["Measure", "Ours", "Against"],
        ["Until the first picture", duration(picture), f"{ratio(picture, empty)} an empty page"],
        ["Until it is live", duration(alive), f"{ratio(alive, bare)} bare Pyodide with NumPy"],
        ["Our own download", f"{size / 1e6:.2f} MB", ""],
        ["A drag, in frames at 60 Hz", f"{statistics.median(frames):.1f}", f"{sorted(frames)[53]:.1f} for nine in ten"],
    )
