"""Sites that the installed wheel published, in Chromium."""

import csv
import hashlib
import json
from contextlib import ExitStack

import pytest

from support.browser import RUNTIME, served
from support.graphs import trace_of
from support.wheel import installed
from wiregrad import assets
from wiregrad.editor.features.lessons.lesson_file import read_lesson
from wiregrad.editor.features.publishing.site import PYODIDE_ADDRESS
from wiregrad.graph import reading


@pytest.fixture
def publish(tmp_path):
    with ExitStack() as servers:

        def publish(what, *options, runtime=("--runtime", RUNTIME)):
            installed().run("publish", what, "-o", "site", *options, *runtime, cwd=tmp_path)
            return servers.enter_context(served(tmp_path / "site")).address

        yield publish


def live(tab, address):
    tab.page.goto(address)
    tab.page.locator("#still").wait_for(state="hidden")
    return tab


def test_a_graph_is_dragged_stepped_wired_downloaded_and_shared(publish, new_tab):
    tab = live(new_tab(), address := publish("circuit"))
    x, y = tab.place("−2")
    tab.drag((x, y), (x + 60, y))
    tab.shows("−16.8")
    assert tab.texts().count("+4.2") == 2

    tab.control("step").click()
    for caption, key in (("Forward 1", "next"), ("Forward 2", "next"), ("Backward 1", "next"), ("Forward 2", "back")):
        tab.control(key).click()
        tab.says("caption", caption)
    tab.says("explanation", "16.8")
    tab.control("stop").click()

    tab.control("practise").click()
    tab.shows("+4.2", is_wanted=False)
    tab.enter("answer", "-4")
    tab.says("score", "1 right")
    tab.control("stop").click()

    tab.enter("add", "square")
    tab.says("title", "Square")
    tab.control("fit").click()
    tab.drag(tab.port("−16.8", "right"), tab.port("no value", "left"))
    tab.shows("282.2")
    tab.page.mouse.click(*tab.place("282.2"))
    tab.page.keyboard.press("l")
    tab.shows("+134")
    assert trace_of(reading.read(tab.downloaded("download"))).node("z").grad == pytest.approx(-141.12)

    tab.control("share").click()
    tab.says("notice", "address now holds")
    link = tab.page.url
    tab.canvas.press("Control+z")
    tab.shows("+134", is_wanted=False)
    tab.page.evaluate("hash => location.hash = hash", link.partition("#")[2][:-40])
    tab.says("notice", "damaged")
    tab.shows("282.2")
    assert link.startswith(f"{address}#graph=")
    live(new_tab(), link).shows("+134")


def test_spirals_train_on_a_dark_phone_that_is_touched(publish, new_tab):
    phone = {"viewport": {"width": 375, "height": 667}, "has_touch": True, "is_mobile": True, "color_scheme": "dark"}
    tab = live(new_tab(**phone), publish("spirals"))
    tab.control("train").tap()
    tab.says("cards", "Decision boundary")
    tab.page.wait_for_function(
        "() => /loss (0\\.00|\\d.*e-)/.test(document.querySelector('[data-key=progress]').textContent)"
    )
    tab.control("train").tap()
    tab.says("train", "Train")
    trained = reading.read(tab.downloaded("download"))
    assert trained.header.step > 100
    assert trace_of(trained).loss < 0.05
    assert tab.page.evaluate("document.documentElement.scrollWidth") == 375
    assert tab.canvas.evaluate("canvas => getComputedStyle(canvas).backgroundColor") == "rgb(20, 22, 27)"
    tab.page.touchscreen.tap(*tab.place("loss"))
    tab.says("title", "loss")


def test_a_lesson_is_finished_and_kept_and_every_page_of_the_course_opens(publish, new_tab):
    tab = live(new_tab(), publish("course"))
    tab.enter("lesson.answer", "9.3")
    tab.control("lesson.feedback").wait_for()
    moves = [("lesson.answer", "9.61"), "option.2", "page.next", ("lesson.answer", "6"), ("lesson.answer", "10")]
    moves += ["page.next", ("value", "-2"), "option.0", ("value", "0")]
    done = 0
    for move in moves:
        tab.control(move).click() if isinstance(move, str) else tab.enter(*move)
        done += move != "page.next"
        tab.says("done", f"{done} of 7 done" if done < 7 else "Lesson complete")
    tab.page.reload()
    tab.says("done", "Lesson complete")

    for number, path in list(enumerate(assets.lessons()))[1:]:
        tab.control("lesson").locator("select").select_option(index=number)
        for place, page in enumerate(read_lesson(path).pages):
            if place:
                tab.control("page.next").click()
            tab.says("page", page.title)
            assert tab.control("notice").get_attribute("data-tone") != "error", page.title


def test_homework_is_handed_in_and_graded(publish, new_tab, tmp_path):
    (tmp_path / "ids.txt").write_text("ann\nbo\n")
    installed().run("assign", "circuit", "--students", "ids.txt", "-o", "week", cwd=tmp_path)
    tab = live(new_tab(), publish("week"))
    tab.enter("student", "cy")
    tab.says("notice", "no homework for")
    tab.enter("student", "bo")
    tab.says("homework", "Homework for bo")
    x, y, z = (float(reading.read(tmp_path / "week/bo.wg.json").nodes[name].value) for name in "xyz")
    tab.shows(f"{(x + y) * z:g}".replace("-", "−"))
    assert not [text for text in tab.texts() if text.startswith("+") and text != "+"]
    for name, answer in {"x": z, "y": z, "z": 99}.items():
        tab.enter(f"answer.{name}", str(answer))
    installed().run("grade", "week", tab.downloaded("hand_in"), "-o", "grades.csv", cwd=tmp_path)
    with (tmp_path / "grades.csv").open(encoding="utf-8") as file:
        scores = {row["student"]: float(row["score"]) for row in csv.DictReader(file)}
    assert scores == pytest.approx({"ann": 0, "bo": 2 / 3}, abs=0.01)


def test_text_stays_text_own_rows_are_read_and_the_runtime_comes_from_its_public_address(publish, new_tab, tmp_path):
    markup = "</svg></script><img src=x onerror=alert(1)>"
    (tmp_path / "rows.csv").write_text("a;b\n" + "".join(f"{n},5;{n % 2}\n" for n in range(37)))
    nodes = {"data": {"op": "dataset", "source": "rows.csv"}, "L": {"op": "sum", "in": ["data.x"], "label": markup}}
    (tmp_path / "g.wg.json").write_text(json.dumps({"wiregrad": 1, "about": markup, "loss": "L", "nodes": nodes}))

    def from_the_folder(route):
        name = route.request.url.removeprefix(PYODIDE_ADDRESS)
        if name == "pyodide-lock.json":  # Its NumPy is built elsewhere than ours, and has another checksum.
            lock, wheel = json.loads((RUNTIME / name).read_text()), next(RUNTIME.glob("numpy-*.whl"))
            checksum = hashlib.sha256(wheel.read_bytes()).hexdigest()
            lock["packages"]["numpy"] |= {"file_name": wheel.name, "sha256": checksum}
            return route.fulfill(json=lock, headers={"Access-Control-Allow-Origin": "*"})
        route.fulfill(path=RUNTIME / name, headers={"Access-Control-Allow-Origin": "*"})

    (tab := new_tab()).page.context.route(f"{PYODIDE_ADDRESS}*", from_the_folder)
    live(tab, publish("g.wg.json", "--with-data", runtime=())).shows(markup)
    tab.canvas.press("ArrowLeft")
    tab.says("title", "<img src=x")
    assert any("37 rows" in text for text in tab.texts())
    assert tab.page.locator("img").count() == 0


def test_the_picture_needs_no_script_and_stays_if_the_runtime_fails(publish, new_tab, tmp_path):
    address = publish("circuit")
    (page := new_tab(java_script_enabled=False).page).goto(address)
    assert page.locator("#still .light svg").get_by_text("−12").is_visible()
    for name in ("pyodide.asm.wasm", "pyodide.mjs"):
        (tmp_path / "site/runtime" / name).unlink()
        (page := new_tab().page).goto(address)
        page.get_by_text("because its Python runtime did not load").wait_for()
        assert page.locator("#still .light svg").is_visible()
