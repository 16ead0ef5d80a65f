"""The networks that `fit` chooses among. Each is a linear model, to which hidden layers may add."""

from typing import Any, NamedTuple

from wiregrad.engine.authoring.chain import Chain, fits_float32, target_scale
from wiregrad.engine.data.dataset import Dataset
from wiregrad.graph import edits
from wiregrad.graph.document import Document

_RATE, _LINEAR_RATE, _FLOOR = 0.01, 0.05, 0.01


class Design(NamedTuple):
    widths: tuple[int, ...]
    activation: str = "relu"
    dropout: float = 0
    penalty: float = 1
    """On the squared weights, against the sum of the rows' losses, as in ridge regression."""
    steps: int = 0

    @property
    def in_words(self) -> str:
        units = f"a network of {' and '.join(map(str, self.widths))} {self.activation} units" + " with dropout" * bool(
            self.dropout
        )
        return f"{units if self.widths else 'a linear model'}, penalty {_rounded(self.penalty):g}, {self.steps:,} steps"


def network(data: Document, path: str, dataset: Dataset, design: Design) -> Document:
    """`data` has nothing but the dataset."""
    chain, spread = Chain(data, path), target_scale(dataset)[1]
    for units in design.widths:
        chain.add("dense", "hidden", units=units, activation=design.activation)
    if design.dropout:
        chain.add("dropout", "dropout", rate=design.dropout, seed=0)
    if design.widths:
        chain.add("concat", "joined", f"{path}.x", axis=-1)
    # A last layer of small weights begins near the mean, and never has to unlearn a bad guess.
    loss = chain.end_in_a_loss(dataset, gain=0.1)
    scale = 1 if dataset.classes or dataset.labels else 2 * spread**2
    optimizer: tuple[dict[str, Any], ...] = (
        {"rule": "l2", "strength": _rounded(design.penalty * scale / len(dataset.train_y)), "spare_biases": True},
        {"rule": "adam", **({"eps": _rounded(1e-8 * scale)} if scale < 0.01 else {})},
        {"rule": "learning_rate", "rate": _RATE if design.widths else _LINEAR_RATE},
        {"rule": "cosine_decay", "steps": design.steps, "floor": _FLOOR},
    )
    header = edits.update_header(
        data, loss=loss, optimizer=optimizer, dtype="float32" if fits_float32(dataset) else "float64"
    )
    (document := data.copy()).apply(chain.built(data, header))
    return document


def _rounded(number: float) -> float:
    return float(f"{number:.2g}")
