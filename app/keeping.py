"""Where a run's weights go: to the file that was asked for, or else to the first place that works."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from itertools import count
from pathlib import Path

from wiregrad.graph import reading, saving, stopping, streams
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.overwriting import refuse_if_changed
from wiregrad.user_folders import data_folder


class Keeper:
    """It replaces only what was in `out` at the start, and what it has written itself."""

    def __init__(self, name: str, out: Path | None, fingerprint: str | None) -> None:
        """A copy is called after `out`, or else after `name`. The `fingerprint` is of `out`, before the run."""
        self._out = out
        self._file = out if out and not streams.is_stream(out) else None
        self._stem = saving.stem_of(Path(self._file or name))
        self._fingerprints = {out: fingerprint}
        self.copy: Path | None = None
        """The file that has the weights, while `out` has not."""
        self.trouble = ""
        """Why the last save did not go to `out`."""

    def save(self, document: Document, is_final: bool, is_complete: bool = False) -> Path:
        """Returns where. A pipe is written only once, so until `is_final` it gets a copy in its place."""
        earlier, self.trouble = self.copy, ""
        if not self._wrote_out(document, self._out if is_final else self._file):
            self.copy = self._write_copy(document, "trained" if is_complete else "interrupted")
        else:
            self.copy = None
        if earlier and earlier != self.copy and self._is_mine(earlier):
            with suppress(OSError):
                saving.remove(earlier)
        place = self.copy or self._out
        assert place
        return place

    def _wrote_out(self, document: Document, out: Path | None) -> bool:
        if out is None:
            return False
        try:
            if self._file:
                refuse_if_changed(out, self._fingerprints[out])
            with nullcontext() if self._file else stopping.handling(stopping.give_up_waiting):
                saving.save(document, out)
        except WiregradError as error:
            self.trouble = str(error)
            return False
        self._fingerprints[out] = reading.fingerprint(out)
        return True

    def _is_mine(self, path: Path) -> bool:
        return not os.path.lexists(path) or reading.fingerprint(path) == self._fingerprints.get(path, "")

    def _write_copy(self, document: Document, word: str) -> Path:
        failures = []
        for folder in self._folders():
            names = (f"{self._stem}_{word}{number if number > 1 else ''}.wg.json" for number in count(1))
            path = next(folder / name for name in names if self._is_mine(folder / name))
            try:
                saving.save(document, path, private=True)
            except WiregradError as error:
                failures.append(str(error))
            else:
                self._fingerprints[path] = reading.fingerprint(path)
                return path
        raise WiregradError(f"the weights cannot be saved anywhere: {self.trouble or failures[0]}")

    def _folders(self) -> Iterator[Path]:
        """Nearest first. Each is made only if all before it have failed."""
        yield from [self._file.parent, Path()] if self._file else [Path()]
        with suppress(OSError):
            (own := data_folder() / "runs").mkdir(mode=0o700, parents=True, exist_ok=True)
            yield own
        if self.copy:
            yield self.copy.parent
        with suppress(OSError):
            yield Path(tempfile.mkdtemp(prefix="wiregrad-"))
