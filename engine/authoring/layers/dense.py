"""The layers that hold one matrix, which they can share: Dense and Embedding."""

from typing import Any

from wiregrad.engine.authoring.layers.layer import (
    ACTIVATION,
    BIAS,
    DRAWN,
    Body,
    Layer,
    Shapes,
    activation_words,
    biased,
    constant,
    count,
    declare,
    finished,
    finished_formula,
    last_axis,
    node,
    outputs,
    weight,
)
from wiregrad.engine.ir.settings import Setting
from wiregrad.graph.errors import counted

SHARED = "W"
"""The output on which a layer lends its matrix, and the port at which a tied one takes it."""
TOKENS = count("tokens", 32, "How many different tokens there are. A dataset that is wired to it sets this.")
LENDS = Setting("lends", "bool", False, "Give its matrix as the output W, for a tied layer to use.")
TIED = Setting("tied", "choice", "no", "Use the matrix that is wired to the port W.", ("no", "transposed", "same"))


def _dense(
    inputs: int, units: int, activation: str, bias: bool, init: str, gain: float, tied: str, lends: bool
) -> Body:
    body = {SHARED: weight(init, inputs, units, gain=gain) if tied == "no" else node("port")}
    if tied == "transposed":
        body["turned"] = node("matrix_transpose", SHARED)
    body["xW"] = node("matmul", "x", [*body][-1])
    return {**finished(biased(body, bias, units), activation), **(outputs(W=SHARED) if lends else {})}


def _fit_dense(shapes: Shapes, tied: str, **settings: Any) -> dict[str, int]:
    is_lent = tied != "no" and len(shapes.get(SHARED, ())) == 2
    return last_axis(shapes) | ({"units": shapes[SHARED][tied == "same"]} if is_lent else {})


def _dense_formula(bias: bool, activation: str, tied: str, **_: object) -> str:
    return finished_formula("x @ Wᵀ" if tied == "transposed" else "x @ W", bias, activation)


def _embedding(
    inputs: int, tokens: int, units: int, positions: bool, padding: int | None, init: str, gain: float, lends: bool
) -> Body:
    body = {"table": weight(init, tokens, units, gain=gain), "rows": node("take", "table", "x")}
    if padding is not None:
        body |= {
            "padding": constant(padding),
            "is_padding": node("equal", "x", "padding"),
            "for_each_unit": node("new_axis", "is_padding"),
            "held": node("stop_gradient", "rows"),
            "kept": node("where", "for_each_unit", "held", "rows"),
        }
    if positions:
        body |= {"places": weight(init, inputs, units, gain=gain), "placed": node("add", [*body][-1], "places")}
    return {**finished(body), **(outputs(W="table") if lends else {})}


declare(Layer(
    "dense", "Dense", "xW+b", _dense_formula, "Connects every input to every unit.", _dense,
    (count("units", 16, "How many outputs it has."), ACTIVATION, BIAS, *DRAWN, TIED, LENDS), _fit_dense,
    summary=lambda units, activation, **_: [counted(units, "unit"), *activation_words(activation)],
    extras={SHARED: (TIED.name, "transposed")}, keywords="linear fully connected",
))
declare(Layer(
    "embedding", "Embedding", "[i]", lambda positions, **_: "table[x]" + " + places" * positions,
    "Learns a vector for each token number.", _embedding,
    (
        TOKENS, count("units", 16, "The size of each vector."),
        Setting("positions", "bool", False, "Also learn a vector for each position, and add it."),
        Setting("padding", "int", None, "This token's vector gets no gradient here.", least=0), *DRAWN, LENDS,
    ),
    summary=lambda tokens, positions, **_: [counted(tokens, "token"), *["positions"] * positions],
    keywords="lookup token",
))
