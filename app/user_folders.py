"""Where Wiregrad keeps its own files."""

import os
from pathlib import Path

import platformdirs

FOLDER_VARIABLE = "WIREGRAD_CONFIG"
SCRATCH_VARIABLE = "WIREGRAD_SCRATCH_FILE"
"""Names a file that goes when the editor closes, and so is never listed among the recent ones."""


def config_folder() -> Path:
    return Path(os.environ.get(FOLDER_VARIABLE) or platformdirs.user_config_dir("wiregrad", appauthor=False))


def data_folder() -> Path:
    return Path(os.environ.get(FOLDER_VARIABLE) or platformdirs.user_data_dir("wiregrad", appauthor=False))
