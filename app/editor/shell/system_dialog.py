"""The file dialog of Windows or macOS. Tk opens it, in a process of its own, since it wants the main thread."""

import importlib.util
import json
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from wiregrad.editor.core.storage.browsing import FileRequest, with_suffix
from wiregrad.editor.kit import widgets
from wiregrad.editor.kit.dialogs import Dialog

_PROGRAM = """
import json, sys, tkinter
from tkinter import filedialog
function, options = json.loads(sys.argv[1])
root = tkinter.Tk()
root.withdraw()
root.attributes("-topmost", True)
print(json.dumps(getattr(filedialog, function)(parent=root, **options) or ""))
"""


def is_at_hand() -> bool:
    """On Linux, Tk draws a dialog of its own, which is worse than ours."""
    return sys.platform in ("win32", "darwin") and importlib.util.find_spec("_tkinter") is not None


class SystemDialog(Dialog):
    """Keeps the window from being used meanwhile. `instead` is called if the system's dialog does not open."""

    is_waiting = True

    def __init__(self, request: FileRequest, then: Callable[[Path], object], instead: Callable[[], object]) -> None:
        super().__init__(request.title, 460)
        self._request, self._then, self._instead = request, then, instead
        command = [sys.executable, "-P", "-c", _PROGRAM, json.dumps(_call_for(request))]
        self._process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        )
        widgets.text("Choose in the dialog that has opened.", parent=self.window)
        self.add_buttons({"Cancel": self.close})

    def update(self) -> None:
        super().update()
        if not self.is_open or (status := self._process.poll()) is None:
            return
        if status:
            self.close(self._instead)
        elif name := json.loads(self._process.communicate()[0].splitlines()[-1]):
            path = Path(name) if self._request.must_exist else with_suffix(Path(name), self._request)
            self.close(lambda: self._then(path))
        else:
            self.close()

    def close(self, then: Callable[[], object] | None = None) -> None:
        self._process.kill()
        self._process.wait()
        super().close(then)


def _call_for(request: FileRequest) -> tuple[str, dict[str, object]]:
    options: dict[str, object] = {"title": request.title, "initialdir": str(request.folder)}
    if request.is_folder:
        return "askdirectory", options | {"mustexist": True}
    if request.must_exist:
        # Tk on macOS takes only plain extensions.
        endings = sorted({"." + suffix.rpartition(".")[2] for suffix in request.suffixes if "." in suffix})
        return "askopenfilename", options | {"filetypes": [("Files that fit", endings), ("All files", "*")]}
    # With file types, Windows would end a bare name in .json, not .wg.json. So the editor adds the ending, and only
    # then asks before it replaces a file.
    return "asksaveasfilename", options | {"initialfile": request.name, "confirmoverwrite": sys.platform == "darwin"}
