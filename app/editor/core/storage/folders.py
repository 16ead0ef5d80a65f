"""Where the editor keeps its own files."""

import os
from pathlib import Path

import platformdirs

FOLDER_VARIABLE = "WIREGRAD_CONFIG"


def config_folder() -> Path:
    return Path(os.environ.get(FOLDER_VARIABLE) or platformdirs.user_config_dir("wiregrad", appauthor=False))


def data_folder() -> Path:
    return Path(os.environ.get(FOLDER_VARIABLE) or platformdirs.user_data_dir("wiregrad", appauthor=False))
