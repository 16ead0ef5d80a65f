"""Libraries that only some users need."""

from importlib.util import find_spec

from wiregrad.graph.errors import WiregradError


def require(library: str, purpose: str) -> None:
    if find_spec(library) is None:
        raise WiregradError(f"{purpose} needs the package {library}; install it with: pip install {library}")
