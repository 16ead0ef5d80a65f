"""Reads the state of each part of the window from inside its process. Places are in points."""

import dearpygui.dearpygui as dpg

from wiregrad.editor.canvas import breadcrumbs, readouts
from wiregrad.editor.draw import theme
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.shapes import Text
from wiregrad.editor.features.code.view import rows
from wiregrad.editor.kit import scaled
from wiregrad.editor.shell.file_browser import FileBrowser
from wiregrad.engine.train.scores import by_name


def probe(window):
    bench = window.bench
    features = bench.features
    return {
        "canvas": canvas(features["editing"]),
        "time": {"loops": [{"path": c.path, "step": c.step, "count": c.count} for c in features["loops"]._clocks]},
        "stepper": step_bar(features["stepping"]),
        "palette": palette(features["palette"]),
        "lesson": lesson(features["lessons"]),
        "side": {"front": bench.side.front},
        "training": training(features["training"]) | tabs(bench.tabs),
        "runs": runs(bench),
        "scores": scores(features["scores"]),
        "status": {"problems": bench.panels["status"]._problems()},
        "inspector": inspector(features["inspector"]),
        "explain": {"lines": bench.side.pages["Explain"]._lines},
        "nudge": nudge(features["nudge"]),
        "code": code(features["code"]),
        "formula": formula(features["formula"]),
        "finder": picker(features["finding"].picker),
        "title": dpg.get_viewport_title(),
        "appearance": {"theme": theme.current(), "factor": scaled.factor, "presenting": bench.appearance.is_presenting},
        "dialog": dialog(bench.prompts._current),
    }


def canvas(view):
    """Rectangles are (x, y, width, height). Only what is in view is listed."""
    board, camera, scene, in_window = (
        view.workspace.board,
        view.workspace.camera,
        view._controller.scene,
        view._in_window,
    )

    def point(world):
        return in_window(camera.to_screen(world))

    def rect(world):
        return [*point(world.corner), world.width * camera.zoom, world.height * camera.zoom]

    nodes = {
        box.path: {
            "rect": rect(box.rect),
            "header": point((box.rect.centre[0], box.rect.top + 12)),
            "number": box.number_field and rect(box.number_field),
            "inputs": [point(box.input_point(port)) for port in box.inputs],
            "outputs": [point(box.output_point(source)) for source in box.outputs],
            "ports": list(box.inputs),
            "sources": box.outputs,
            "skipped": box.is_skipped,
            "trouble": readouts.trouble(board, box.path),
        }
        for box in board.nodes_in(camera.view)[:200]
    }
    wires = [
        {
            "from": art.wire.source,
            "to": art.wire.path,
            "port": art.wire.port,
            "label": readouts.wire_text(art.reading),
            "rect": rect(scene.labels.get(art.wire) or Rect.about(art.curve.point(0.5), 0, 0)),
        }
        for art in scene.wires
    ]
    return {
        "rect": rect(camera.view),
        "zoom": camera.zoom,
        "scope": board.scope,
        "crumbs": {crumb.title: in_window(crumb.rect.centre) for crumb in breadcrumbs.trail(board, camera)},
        "stale": board.is_stale,
        "detail": scene.detail.name,
        "nodes": nodes,
        "wires": wires,
        "minimap": (corner := view.minimap.rect) and [*in_window(corner.corner), corner.width, corner.height],
        "card": view._layers.card,
        "search": picker(view._search),
        "editing_number": view.fields.is_open,
        "menu": context_menu(view._menu),
    }


def picker(view):
    matches = [entry.key for entry in view._matches]
    return {"text": view._early + view._typed, "matches": matches, "chosen": view._chosen} if view.is_open else None


def context_menu(menu):
    """A point on each entry."""
    if not menu.is_open:
        return None
    left, top = scaled.get_item_pos(menu._window)
    items = dpg.get_item_children(menu._window, 1)
    return {dpg.get_item_label(item): (left + 40, top + scaled.get_item_pos(item)[1] + 7) for item in items}


def dialog(shown):
    """Once it has found its size and place."""
    if not (shown and shown.is_open and shown.frames >= 5):
        return None
    if isinstance(shown, FileBrowser):
        browser = shown._browser
        return {"title": shown.title, "folder": str(browser.folder), "entries": [e.name for e in browser.entries]}
    return {"title": shown.title}


def step_bar(bar):
    position = bar.stepper.position if bar.stepper.is_on else None
    return {"position": position, "playing": bar.stepper.is_playing, "practising": bar.practice.is_on}


def palette(view):
    entries = [entry.key for entry in view._rows.values()]
    return {"entries": entries, "held": view._held and view._held.key, "menu": context_menu(view._menu)}


def lesson(course):
    return {
        "title": course.lesson and course.lesson.title,
        "listing": course.is_listing,
        "page": course.page_number,
        "progress": course.lesson and course.progress(course.lesson.outline),
        "feedback": course.feedback,
    }


def training(panel):
    session, trainer, runs, picture = panel.session, panel.trainer, panel.trainer.runs, panel._view._picture
    monitor, rewinder = panel.monitor, panel.monitor.rewinder
    left, top = scaled.get_item_rect_min("training.view")
    return {
        "running": trainer.is_running,
        "busy": trainer.is_busy,
        "step": session.document.header.step,
        "loss": session.trace.loss,
        "fault": trainer.fault,
        "points": len(monitor.batch_losses.steps),
        "speed": dpg.get_value("training.speed.words"),
        "chain": list(session.document.header.optimizer),
        "scored": panel.monitor.is_current,
        "scores": by_name(monitor.assessment.scores) if monitor.assessment else {},
        "earlier": [runs.names[run] for run in monitor.earlier],
        "cards": {name: (left + at.left, top + at.top, at.width, at.height) for name, at in picture.places.items()},
        "texts": [shape.text for shape in (*picture.under, *picture.over) if isinstance(shape, Text)],
        "buttons": {title: (left + at.centre[0], top + at.centre[1]) for title, at in picture.buttons.items()},
        "late_spikes": picture.loss
        and [
            (step, loss, left + picture.loss.x_of(step), top + picture.loss.plot.centre[1])
            for step, loss in zip(
                monitor.batch_losses.steps.tolist(), monitor.batch_losses.values.tolist(), strict=True
            )
            if loss == monitor.batch_losses.values[len(monitor.batch_losses.steps) // 2 :].max()
        ],
        "rewinding": rewinder.wanted is not None or session.replays.is_busy,
    }


def runs(bench):
    studies, lines = bench.features["runs"], bench.tabs.pages["runs"].table.lines
    return {
        "running": studies.is_running,
        "ended": len(studies.study.ended) if studies.study else 0,
        "lines": [(line.run.number, line.name, line.steps, *line.figures) for line in lines],
    }


def scores(page):
    if not page.sheet:
        return None
    left, top = scaled.get_item_rect_min("scores.sheet")
    plot = page.sheet.plot
    return {
        "texts": [shape.text for shape in page.sheet.shapes(None) if isinstance(shape, Text)],
        "buttons": {part: (left + at.centre[0], top + at.centre[1]) for part, at in page.sheet.buttons.items()},
        "roc": (left + plot.left, top + plot.top, plot.width, plot.height),
    }


def tabs(row):
    plot, entries, measured = row.pages["time"]._plot, row.pages["log"]._shown, row.pages["profile"]._shown
    timings = measured.timings if measured else []
    return {
        "tab": row.front,
        "time": {
            "curves": {c.path: dpg.get_value(line)[:2] for c, line in zip(plot._curves, plot._lines, strict=False)},
            "legend": [dpg.get_value(key) for key in plot._keys[: len(plot._curves)]],
            "marked": dpg.get_value(plot._now)[0],
        },
        "log": {"rows": [{"path": entry.path, "step": entry.step, "text": entry.text} for entry in entries]},
        "profile": {"rows": [{"path": t.path, "forward": t.forward, "backward": t.backward} for t in timings]},
    }


def inspector(page):
    tags = [tag for tag in dpg.get_aliases() if tag.startswith("inspector.") and dpg.does_item_exist(tag)]
    return {"node": page._shown, "shows": {tag.removeprefix("inspector."): dpg.get_value(tag) for tag in tags}}


def nudge(page):
    found = page.study.findings
    return {
        "busy": page._is_busy,
        "names": found and found.names,
        "trail": found and found.trail,
        "ahead": found and found.ahead,
        "samples": found and found.samples and found.samples.losses.shape,
        "shapes": page._painter.count,
    }


def code(page):
    view = page._view
    lines = view._listing.lines if view._listing else []
    left, top = scaled.get_item_rect_min(view._drawlist)
    in_sight = [row for row in view.rows_in_sight if row < len(lines)]
    return {
        "target": page._follower.target,
        "footer": dpg.get_value(page._footer),
        "marked": [lines[row].strip() for row in sorted(view._marked)],
        "in_sight": {lines[row].strip(): (left + 100, top + (row + 0.5) * rows._ROW) for row in in_sight},
    }


def formula(bar):
    return {"text": bar._text, "error": bar._error, "remarks": bar._remarks} if bar._is_open else None
