"""Runs trials side by side, in a process for each core. Threads would wait for one another's Python."""

import os
import pickle
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from queue import SimpleQueue
from typing import IO, Any, Self

from wiregrad.engine.run import blas
from wiregrad.engine.train.runs.trials import Outcome, Trial

_SECONDS_BETWEEN_NEWS = 0.1
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


@dataclass(eq=False)
class Attempt:
    """Any thread may watch it."""

    trial: Trial
    steps_done: int = 0
    outcome: Outcome | None = None


class Workers:
    def __init__(self, count: int | None = None, on_news: Callable[["Workers"], object] = lambda workers: None) -> None:
        """`on_news` is called several times a second, on the thread that runs the trials."""
        self.attempts: list[Attempt] = []
        self.is_stopped = False
        self._count, self._on_news = count or blas.cores(), on_news
        self._idle: SimpleQueue[subprocess.Popen[bytes] | None] = SimpleQueue()
        self._started: list[subprocess.Popen[bytes]] = []
        for _ in range(self._count):
            self._idle.put(None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._end_processes()
        for process in self._started:
            with suppress(OSError):  # Closing its pipes may fail, now that it has gone.
                process.__exit__(None, None, None)

    def run(self, trials: Sequence[Trial]) -> Iterator[Attempt]:
        """Each as it ends. Once stopped, it gives no more than have ended."""
        self.attempts += (attempts := [*map(Attempt, trials)])
        with ThreadPoolExecutor(self._count, "trial") as threads:
            waiting = {threads.submit(self._attend, attempt): attempt for attempt in attempts}
            try:
                while waiting:
                    for future in wait(waiting, _SECONDS_BETWEEN_NEWS, FIRST_COMPLETED).done:
                        future.result()
                        if (attempt := waiting.pop(future)).outcome:
                            yield attempt
                    self._on_news(self)
            finally:
                if waiting:
                    self.stop()

    def stop(self) -> None:
        """For any thread, or a signal handler."""
        self.is_stopped = True
        self._end_processes()

    def _end_processes(self) -> None:
        for process in self._started:
            process.kill()

    def _attend(self, attempt: Attempt) -> None:
        process = self._idle.get()
        try:
            if not self.is_stopped:
                process = process or self._start()
                assert process.stdin
                assert process.stdout
                _send(attempt.trial, process.stdin)
                while isinstance(news := pickle.load(process.stdout), int):
                    attempt.steps_done = news
                attempt.outcome = news
        except (EOFError, OSError, pickle.UnpicklingError) as error:
            cause = "its process has ended, perhaps for want of memory" if process else f"no process started: {error}"
            attempt.outcome, process = None if self.is_stopped else Outcome(None, fault=cause), None
        finally:
            self._idle.put(process)

    def _start(self) -> subprocess.Popen[bytes]:
        # -P keeps the working folder off the import path. In a session of its own, Ctrl+C reaches only its parent.
        process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | _ONE_THREAD,
            start_new_session=True,
        )
        self._started.append(process)
        if self.is_stopped:
            process.kill()
        return process


def serve() -> None:
    """A worker's life. If its parent has gone, its next news fails, and so it ends too."""
    due = 0.0

    def on_step(steps: int) -> None:
        nonlocal due
        if (now := time.monotonic()) >= due:
            due = now + _SECONDS_BETWEEN_NEWS
            _send(steps, sys.stdout.buffer)

    while True:
        trial: Trial = pickle.load(sys.stdin.buffer)
        try:
            outcome = trial.run(on_step)
        except Exception as error:
            outcome = Outcome(None, fault=f"an error inside Wiregrad, {error!r}")
        _send(outcome, sys.stdout.buffer)


def _send(message: Any, pipe: IO[bytes]) -> None:
    pipe.write(pickle.dumps(message, protocol=5))  # From 5 on, a read-only array stays so.
    pipe.flush()
