"""The layers of transformers. Time is the axis before the last."""

from functools import partial
from typing import Any

from wiregrad.engine.authoring.layers.layer import (
    ACTIVATIONS,
    BIAS,
    DRAWN,
    INPUT,
    Body,
    Layer,
    Shapes,
    constant,
    count,
    declare,
    finished,
    last_axis,
    node,
    part,
    weight,
)
from wiregrad.engine.ir.settings import Setting
from wiregrad.engine.ops.attention import HEADS
from wiregrad.graph.errors import counted

CONTEXT, MASK, CONTEXT_MASK = "context", "mask", "context_mask"
_CAUSAL = Setting("causal", "bool", None, "Attend to no later position. Unless you choose, it is on for text.")
_ROTARY = Setting("rotary", "bool", False, "Turn queries and keys by their positions, in place of adding positions.")
_MASK = Setting(
    MASK, "choice", "none", "A port that is 0 for what is hidden: rows × keys, or queries × keys.",
    ("none", "keys", "pairs"),
)
_CONTEXT_SIZE = count("context_inputs", 1, "How many features the context has.")


def _projection(name: str, source: str, inputs: int, units: int, bias: bool, init: str, gain: float) -> Body:
    matrix, product = {f"W_{name}": weight(init, inputs, units, gain=gain)}, node("matmul", source, f"W_{name}")
    if not bias:
        return matrix | {name: product}
    added = node("add", f"{name}_product", f"b_{name}")
    return matrix | {f"b_{name}": weight("zeros", units), f"{name}_product": product, name: added}


def _shares(mask: str, causal: bool, heads: int) -> Body:
    """From the scores, how much each query takes of each value."""
    if mask == "none":
        return {"attention": node("causal_softmax" if causal else "softmax", "scores")}
    body = {MASK: node("port")}
    if mask == "keys":
        body["for_each_query"] = node("new_axis", MASK, axis=-2)
    if heads > 1:
        body["for_each_head"] = node("new_axis", [*body][-1], axis=-3)
    return body | {"attention": node("masked_softmax", "scores", [*body][-1], causal=causal)}


def _attention(
    inputs: int, heads: int, mask: str, causal: bool | None = False, rotary: bool = False, context_inputs: int = 0,
    **drawn: Any,
) -> Body:
    width = max(inputs // heads, 1)
    body = {"scale": constant(width**-0.5)} | ({CONTEXT: node("port")} if context_inputs else {})
    ends = {}
    for name in "qkv":
        source, size = (CONTEXT, context_inputs) if context_inputs and name != "q" else (INPUT, inputs)
        body |= _projection(name, source, size, heads * width, **drawn)
        if heads > 1:
            body[f"{name}_heads"] = node("split_heads", name, heads=heads)
        if rotary and name != "v":
            body[f"{name}_turned"] = node("rotary", [*body][-1])
        ends[name] = [*body][-1]
    body |= {
        "keys": node("matrix_transpose", ends["k"]),
        "matches": node("matmul", ends["q"], "keys"),
        "scores": node("mul", "matches", "scale"),
        **_shares(mask, bool(causal), heads),
        "mixed": node("matmul", "attention", ends["v"]),
    }
    if heads > 1:
        body["merged"] = node("merge_heads", "mixed")
    return finished(body | _projection("out", [*body][-1], heads * width, inputs, **drawn))


def _formula(heads: int, bias: bool, mask: str, causal: bool | None = False, rotary: bool = False, **_: object) -> str:
    scores = f"{'rotary(q) @ rotary(k)' if rotary else 'q @ k'}ᵀ / √d"
    if mask == "none":
        mixed = f"{'causal_softmax' if causal else 'softmax'}({scores}) @ v"
    else:
        mixed = f"masked_softmax({scores}, mask{', causal=true' * bool(causal)}) @ v"
    return f"{mixed if heads == 1 else f'({mixed}, for {heads} heads side by side)'} @ W_out{' + b_out' * bias}"


def _summary(heads: int, causal: bool | None = False, rotary: bool = False, **_: object) -> list[str]:
    return [counted(heads, "head"), *["causal"] * bool(causal), *["rotary"] * rotary]


def _fit_both(shapes: Shapes, **settings: Any) -> dict[str, int]:
    return last_axis(shapes) | ({_CONTEXT_SIZE.name: shapes[CONTEXT][-1]} if shapes.get(CONTEXT) else {})


def _positions(inputs: int, length: int, mode: str, init: str, gain: float) -> Body:
    places = weight(init, length, inputs, gain=gain) if mode == "learned" else node("sinusoids", "x")
    return finished({"places": places, "placed": node("add", "x", "places")})


def _fit_positions(shapes: Shapes, **settings: Any) -> dict[str, int]:
    return dict(zip(("length", "inputs"), shapes[INPUT][-2:], strict=True)) if len(shapes[INPUT]) > 1 else {}


def _transformer(
    inputs: int, heads: int, causal: bool | None, widening: int, activation: str, norm: str, dropout: float,
    rotary: bool, mask: str, cross: str, context_inputs: int, **drawn: Any,
) -> Body:
    body: Body = {}
    layer = partial(part, inputs=inputs, **drawn)

    def branch(name: str, stream: str, **layers: Any) -> str:
        """Adds to the stream what the layers make of it, once it is normalised."""
        shift = {"bias": drawn["bias"]} if norm == "layer" else {}
        body[f"{name}_norm"] = part(f"{norm}_norm", stream, inputs=inputs, **shift)
        for inner, make in layers.items():
            body[inner] = make(f"{[*body][-1]}.y")
        last = f"{[*body][-1]}.y"
        if dropout:
            body[f"{name}_dropped"], last = node("dropout", last, rate=dropout, seed=0), f"{name}_dropped"
        body[f"after_{name}"] = node("add", stream, last)
        return f"after_{name}"

    own = {MASK: MASK} if mask != "none" else {}
    other = {CONTEXT: CONTEXT} | ({MASK: CONTEXT_MASK} if cross == "masked" else {}) if cross != "no" else {}
    body |= {port: node("port") for port in (*own.values(), *other.values())}
    attention = partial(layer, "attention", ports=own, heads=heads, causal=causal, rotary=rotary, mask=mask)
    stream = branch("attention", INPUT, attention=attention)
    if other:
        how = {"heads": heads, "context_inputs": context_inputs, MASK: "keys" if MASK in other else "none"}
        stream = branch("cross", stream, cross=partial(layer, "cross_attention", ports=other, **how))
    widen = partial(layer, "dense", units=widening * inputs, activation=activation)
    branch("dense", stream, widen=widen, narrow=partial(layer, "dense", inputs=widening * inputs, units=inputs))
    return finished(body)


declare(Layer(
    "attention", "Self-attention", "qkᵀ", _formula,
    "Lets each position of a sequence gather from the others. Time is the axis before the last.", _attention,
    (HEADS, _CAUSAL, _ROTARY, _MASK, BIAS, *DRAWN), summary=_summary, extras={MASK: (MASK, "keys")},
    keywords="multihead self",
))
declare(Layer(
    "cross_attention", "Cross-attention", "qkᵀ", _formula,
    "Lets each position of x gather from another sequence, the context.", _attention,
    (HEADS, _MASK, BIAS, *DRAWN), _fit_both, (_CONTEXT_SIZE,), _summary, extras={MASK: (MASK, "keys")},
    keywords="multihead decoder",
))
declare(Layer(
    "positions", "Positions", "+t", "x + places",
    "Adds a vector to each position, so that attention can tell them apart.", _positions,
    (Setting("mode", "choice", "learned", "Learn the vectors, or use fixed waves.", ("learned", "sinusoidal")), *DRAWN),
    _fit_positions, (count("length", 1, "How many positions there are."),), lambda mode, **_: [mode],
    keywords="positional encoding sinusoidal",
))
declare(Layer(
    "transformer", "Transformer block", "block", "x + attention(norm(x)), then x + two Dense layers of norm(x)",
    "Attention and then a small network at each position, each added to what came in.", _transformer,
    (
        Setting("heads", "int", 4, HEADS.help, least=1, below=HEADS.below), _CAUSAL,
        count("widening", 4, "How many times as wide the network is inside."),
        Setting("activation", "choice", "gelu", "The function inside the network.", ACTIVATIONS[1:]),
        Setting("norm", "choice", "layer", "LayerNorm or RMSNorm.", ("layer", "rms")),
        Setting("dropout", "float", 0.0, "The share that is dropped of what each part adds.", least=0, below=1),
        _ROTARY, _MASK,
        Setting("cross", "choice", "no", "Also attend to a context, with or without a mask.", ("no", "yes", "masked")),
        BIAS, *DRAWN,
    ),
    _fit_both, (_CONTEXT_SIZE,), _summary,
    extras={CONTEXT: ("cross", "yes"), MASK: (MASK, "keys"), CONTEXT_MASK: ("cross", "masked")},
    keywords="gpt encoder decoder",
))
