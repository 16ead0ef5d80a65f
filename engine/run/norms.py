"""The size of an array, as one number."""

import math
from typing import Any

import numpy as np


def norm(array: Any) -> float:
    """The L2 norm. It scales first, because the squares of very small or large numbers would round to 0 or inf."""
    largest = float(np.max(np.abs(array), initial=0))
    return largest * float(np.linalg.norm(np.ravel(array) / largest)) if 0 < largest < math.inf else largest
