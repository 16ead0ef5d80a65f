"""PyTorch saves models as pickles. Loading one can run any code, so none is ever loaded."""

from pathlib import Path

from wiregrad.graph.errors import WiregradError

SUFFIXES = (".pt", ".pth", ".pkl", ".pickle", ".ckpt", ".bin")


def refuse_a_pickle(path: Path) -> None:
    if path.suffix.lower() in SUFFIXES:
        raise WiregradError(
            f"{path}: this is a pickle, which can run code, so Wiregrad never loads it. "
            "Build the model in Python, then:\n"
            f"    model.load_state_dict(torch.load({path.name!r}, weights_only=True))\n"
            "    wiregrad.edit(wiregrad.from_torch(model, x))"
        )
