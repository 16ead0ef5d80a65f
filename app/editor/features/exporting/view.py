"""Exporting shows only as commands in the File menu."""

from wiregrad.editor.features.exporting.exports import Exports
from wiregrad.editor.kit.workbench import Workbench


def install(bench: Workbench) -> Exports:
    exports = Exports(bench.session, bench.files, bench.prompts)
    bench.add_commands(exports.commands)
    bench.each_frame.append(exports.update)
    bench.on_close.append(exports.finish)
    return exports
