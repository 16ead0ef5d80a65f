"""Work that must not hold up the window."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


def in_background(name: str, work: Callable[..., T], *arguments: object) -> Future[T]:
    """Whatever `work` raises comes out of the future's `result`, so it is reported where that is read."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work(*arguments))
        except Exception as error:
            future.set_exception(error)

    # An executor's thread would hold up quitting until its work was over.
    threading.Thread(target=run, name=name, daemon=True).start()
    return future
