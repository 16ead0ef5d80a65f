"""`wiregrad edit`, which is also what `wiregrad` alone does."""

import argparse

from wiregrad import api
from wiregrad.cli.arguments import FILE_HELP, Commands


def register(commands: Commands) -> None:
    parser = commands.add_parser("edit", help="open the editor")
    parser.add_argument("file", metavar="FILE", nargs="?", help=FILE_HELP)
    parser.set_defaults(command=_edit)


def _edit(options: argparse.Namespace) -> None:
    # Imported here, so that the other commands never load the toolkit.
    from wiregrad.editor.shell.launch import open_editor

    open_editor(api.locate(options.file) if options.file else None)
