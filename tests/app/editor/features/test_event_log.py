from contextlib import closing

import pytest

from support.graphs import const, document, op, weight
from wiregrad.editor.core.session import Session
from wiregrad.editor.features.log.event_log import MOST_UPDATES, Entry, EventLog
from wiregrad.engine.train.trainer import Trainer

SQUARE = {"w": weight(3), "L": op("square", "w")}
OUT_OF_RANGE = {"table": weight([1, 2]), "i": const(5), "L": op("take", "table", "i")}


@pytest.fixture
def session():
    return Session()


@pytest.fixture
def log(session):
    with closing(EventLog(session)) as log:
        yield log


def test_a_fault_is_listed_once_and_goes_with_its_document(session, log):
    session.open(document(OUT_OF_RANGE))
    for _ in range(3):
        session.recompute()
        assert "L" in session.trace.faults
    assert [(entry.path, entry.step) for entry in log.entries()] == [("L", None)]
    session.open(document(SQUARE))
    assert log.entries() == []


def test_updates_are_listed_only_on_request(log):
    trainer = Trainer(document(SQUARE))
    trainer.step()
    log.record_updates(True)
    trainer.step()
    log.record_updates(False)
    trainer.step()
    assert log.entries() == [Entry("w", "old 2.4     delta −0.48", 2)]


def test_a_flood_of_updates_is_bounded_and_spares_the_faults(session, log):
    session.open(document(OUT_OF_RANGE))
    assert session.trace.faults
    log.record_updates(True)
    trainer = Trainer(document(SQUARE))
    for _ in range(MOST_UPDATES + 50):
        trainer.step()
    assert [entry.step for entry in log.entries()] == [None, *range(MOST_UPDATES + 50, 50, -1)]
