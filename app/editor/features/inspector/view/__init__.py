"""The Inspector page and its own sections."""

from wiregrad.editor.features.inspector.view.page import Inspector
from wiregrad.editor.kit.workbench import Workbench


def install(bench: Workbench) -> Inspector:
    return bench.side.add("Inspector", lambda: Inspector(bench.session))
