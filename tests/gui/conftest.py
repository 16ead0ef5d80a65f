from contextlib import ExitStack

import pytest

from support.window import Editor


@pytest.fixture
def open_editor(tmp_path):
    """Starts editors that work in `tmp_path`. The test fails if one of them logs an exception."""
    with ExitStack() as editors:
        yield lambda file=None, **options: editors.enter_context(Editor(tmp_path, file, **options))
