"""The training view's state, without a window."""

import math
import time

from wiregrad.editor.core.run.rewinder import Rewinder
from wiregrad.editor.core.run.trainer import BackgroundTrainer
from wiregrad.editor.core.session import Session
from wiregrad.editor.draw.shapes import Text
from wiregrad.editor.features.training.card_layout import picture_of
from wiregrad.editor.features.training.monitor import Monitor

SIZE = (800, 340)


def watch(document):
    session = Session()
    session.open(document)
    monitor = Monitor(trainer := BackgroundTrainer(session), Rewinder(trainer))
    monitor.trainer.pace.steps_per_second = math.inf
    return settle(monitor)


def settle(monitor):
    deadline = time.monotonic() + 60
    while True:
        monitor.trainer.poll()
        monitor.rewinder.poll()
        monitor.poll()
        if not monitor.trainer.is_busy and monitor.is_current:
            return monitor
        assert time.monotonic() < deadline
        time.sleep(0.002)


def train(monitor, count, in_epochs=False):
    monitor.trainer.pace.stop_after, monitor.trainer.pace.in_epochs = count, in_epochs
    monitor.trainer.start()
    return settle(monitor)


def texts(monitor, pointer=None):
    return [shape.text for shape in picture_of(monitor, SIZE, pointer).under if isinstance(shape, Text)]
