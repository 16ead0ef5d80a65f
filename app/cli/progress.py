"""A bar for runs that go side by side, and a way to stop them that keeps those which have ended."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from wiregrad.engine.train.runs.workers import Workers
from wiregrad.graph import stopping


@contextmanager
def watched_workers(count: int | None, signals: list[int]) -> Iterator[Workers]:
    """A signal stops them, and is noted in `signals`."""
    # Imported here, because the other commands should not wait for it.
    from rich.console import Console
    from rich.progress import Progress

    def show(workers: Workers) -> None:
        attempts = workers.attempts
        busy = [each for each in attempts if each.steps_done and not each.outcome]
        ended = sum(each.outcome is not None for each in attempts)
        shares = sum(each.steps_done / each.trial.steps for each in busy if each.trial.steps)
        steps = f", at step {' and '.join(f'{each.steps_done:,}' for each in busy[:4])}" * bool(busy)
        bar.update(
            task, total=len(attempts), completed=ended + shares, description=f"{ended} of {len(attempts)} runs{steps}"
        )
        bar.refresh()

    def stop(number: int) -> None:
        signals.append(number)
        workers.stop()

    console = Console(file=sys.stderr)
    bar = Progress(console=console, transient=True, auto_refresh=False, disable=not console.is_terminal)
    task = bar.add_task("starting")
    with bar, Workers(count, show) as workers, stopping.handling(stop):
        yield workers
