import itertools
import json
import math
import time

import pytest

from wiregrad.editor.core.run.trainer import BackgroundTrainer
from wiregrad.editor.core.session import Session
from wiregrad.engine.authoring import sources
from wiregrad.graph import edits, reading
from wiregrad.graph.arrays import frozen_array
from wiregrad.graph.curves import BATCH_LOSS, Curve


def bowl(rate=1e-4):
    """L = (w − y)², so each step multiplies w − y by 1 − 2·rate."""
    nodes = {
        "w": {"op": "weight", "value": 1.0},
        "y": {"op": "const", "value": 0.0},
        "d": {"op": "sub", "in": ["w", "y"]},
        "L": {"op": "square", "in": ["d"]},
    }
    optimizer = [{"rule": "learning_rate", "rate": rate}]
    return reading.loads(json.dumps({"wiregrad": 1, "nodes": nodes, "loss": "L", "optimizer": optimizer}))


@pytest.fixture
def session():
    session = Session()
    session.open(bowl())
    return session


@pytest.fixture
def trainer(session):
    trainer = BackgroundTrainer(session)
    trainer.pace.steps_per_second = math.inf
    yield trainer
    trainer.pause()


def wait_until(condition, meanwhile=lambda: None):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)
        meanwhile()


def finish(trainer):
    wait_until(lambda: not trainer.is_busy, trainer.poll)


def take_reports(trainer, count=1):
    for _ in range(count):
        step = step_of(trainer.session)
        wait_until(lambda step=step: step_of(trainer.session) > step, trainer.poll)


def let_a_report_wait(trainer):
    thread = trainer._thread
    report = thread.report
    wait_until(lambda: thread.report is not report)


def step_of(session):
    return session.document.header.step


def curve(session):
    return session.document.header.curves.get(BATCH_LOSS, Curve())


def weight(session):
    return float(session.document.nodes["w"].value)


def test_quick_steps_are_all_taken_and_undone_one_by_one(session, trainer):
    session.open(bowl(rate=0.25))
    for _ in range(3):
        trainer.step()
    finish(trainer)
    assert (step_of(session), weight(session)) == (3, 0.125)
    assert curve(session).values.tolist() == [1, 0.25, 0.0625]
    session.undo()
    assert (step_of(session), weight(session)) == (2, 0.25)


def test_a_run_is_one_undo_entry(session, trainer):
    trainer.start()
    take_reports(trainer, 3)
    trainer.pause()
    assert weight(session) == pytest.approx(0.9998 ** step_of(session))
    session.undo()
    assert (step_of(session), weight(session), session.history.can_undo) == (0, 1, False)


def test_a_stale_report_never_overwrites_a_new_value(session, trainer):
    trainer.start()
    take_reports(trainer)
    let_a_report_wait(trainer)
    session.apply(sources.assign(session.document, "w", frozen_array(-50)))
    edited_at = step_of(session)
    take_reports(trainer)
    assert weight(session) == pytest.approx(-50 * 0.9998 ** (step_of(session) - edited_at))


def test_a_new_rate_holds_from_the_step_on_show(session, trainer):
    trainer.start()
    take_reports(trainer)
    let_a_report_wait(trainer)
    session.apply(edits.update_header(session.document, optimizer=({"rule": "learning_rate", "rate": 0},)))
    before = weight(session)
    take_reports(trainer, 2)
    assert (weight(session), session.document.header.optimizer[0]["rate"]) == (before, 0)


def test_moving_a_node_leaves_the_run_alone_and_is_one_entry(session, trainer):
    trainer.start()
    take_reports(trainer)
    thread = trainer._thread
    for x in range(4):
        let_a_report_wait(trainer)
        session.apply(edits.update(session.document, "w", at=(x, 0), label="slope"), "drag")
        take_reports(trainer)
    trainer.end_drag()
    take_reports(trainer, 2)
    trainer.pause()
    assert trainer._thread is thread
    session.undo()
    assert (session.document.nodes["w"].at, session.document.nodes["w"].label) == ((3, 0), "slope")
    session.undo()
    assert session.document.nodes["w"].at is None


def test_a_run_goes_on_while_a_number_is_dragged(session, trainer):
    trainer.start()
    targets = (5 + frame / 1e6 for frame in itertools.count())

    def drag():
        session.apply(sources.assign(session.document, "y", next(targets)), "drag")
        trainer.poll()

    wait_until(lambda: weight(session) > 2, drag)


def test_a_dragged_weight_stays_under_the_pointer(session, trainer):
    trainer.start()
    take_reports(trainer)
    let_a_report_wait(trainer)
    step = step_of(session)
    session.apply(sources.assign(session.document, "w", -50), "drag")
    trainer.poll()
    assert (weight(session), step_of(session) > step) == (-50, True)


@pytest.mark.parametrize("interrupt", [Session.undo, lambda session: session.open(bowl())])
def test_undo_or_another_file_pauses(session, trainer, interrupt):
    trainer.start()
    take_reports(trainer)
    let_a_report_wait(trainer)
    interrupt(session)
    trainer.poll()
    assert (trainer.is_busy, step_of(session), weight(session), curve(session).steps.size) == (False, 0, 1, 0)


def test_divergence_stops_with_the_last_good_weights(session, trainer):
    session.open(bowl(rate=1e6))
    trainer.start()
    finish(trainer)
    assert 1e100 < abs(weight(session)) < math.inf
    assert session.notice.is_error
    assert session.selection == {"L"}
    assert session.notice.text == trainer.fault
    assert len(curve(session).steps) == step_of(session)


def test_a_fault_made_during_a_run_stops_it_and_mending_clears_the_message(session, trainer):
    trainer.start()
    take_reports(trainer)
    session.apply(edits.connect(session.document, "d", 1, None))
    finish(trainer)
    assert "'d'" in trainer.fault
    session.undo()
    trainer.poll()
    assert not trainer.fault


def test_with_every_weight_frozen_it_says_so(session, trainer):
    session.apply(edits.configure(session.document, "w", frozen=True))
    trainer.start()
    finish(trainer)
    assert "nothing to train" in trainer.fault


def test_the_curve_follows_reset_undo_and_redo(session, trainer):
    trainer.start()
    take_reports(trainer, 2)
    trainer.pause()
    first = curve(session)
    trainer.reset()
    assert (weight(session), curve(session).steps.size) == (1, 0)
    trainer.step()
    finish(trainer)
    second = curve(session)
    for travel, expected in ((session.undo, first), (session.redo, second)):
        travel()
        travel()
        trainer.poll()
        assert curve(session) is expected
