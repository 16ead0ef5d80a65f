from contextlib import ExitStack

import pytest

from support.window import Editor


@pytest.fixture
def open_editor(tmp_path):
    """Starts editors that work in `tmp_path`. The test fails if one of them logs an exception."""
    with ExitStack() as editors:

        def open_editor(file=None, frame_by_frame=True, **options):
            return editors.enter_context(Editor(tmp_path, file, frame_by_frame=frame_by_frame, **options))

        yield open_editor
