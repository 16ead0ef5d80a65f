"""The layers of feed-forward networks."""

import math

from wiregrad.engine.authoring.layers.layer import Body, Layer, constant, declare, node, outputs, weight
from wiregrad.engine.ir.settings import Setting
from wiregrad.engine.ops.convolution import PADDING, STRIDE

_ACTIVATIONS = ("none", "relu", "tanh", "sigmoid", "leaky_relu", "elu", "gelu", "silu", "softplus")
_ACTIVATION = Setting("activation", "choice", "none", "The function applied last.", _ACTIVATIONS)
_INIT = Setting(
    "init", "choice", "glorot", "How the weights are drawn. He suits ReLU.", ("glorot", "he", "normal", "zeros")
)


def _size(name: str, default: int, help: str) -> Setting:
    return Setting(name, "int", default, help, least=1)


TOKENS = _size("tokens", 32, "How many different tokens there are. A dataset that is wired to it sets this.")


def _finished(body: Body, last: str, activation: str = "none") -> Body:
    if activation != "none":
        body, last = body | {"activated": node(activation, last)}, "activated"
    return {"x": node("port"), **body, **outputs(y=last)}


def _dense(inputs: int, units: int, activation: str, init: str) -> Body:
    body = {"W": weight(init, inputs, units), "b": weight("zeros", units)}
    return _finished(body | {"xW": node("matmul", "x", "W"), "z": node("add", "xW", "b")}, "z", activation)


def _conv(inputs: int, channels: int, size: int, stride: int, padding: int, activation: str, init: str) -> Body:
    body = {"K": weight(init, channels, inputs, size, size), "b": weight("zeros", channels, 1, 1)}
    body |= {"filtered": node("conv2d", "x", "K", stride=stride, padding=padding), "z": node("add", "filtered", "b")}
    return _finished(body, "z", activation)


def _conv_formula(stride: int, padding: int, **_: object) -> str:
    how = (f", stride={stride}" if stride != 1 else "") + (f", padding={padding}" if padding else "")
    return f"conv2d(x, K{how}) + b"


def _flatten(inputs: int) -> Body:
    return _finished({"flat": node("reshape", "x", shape=[-1, inputs] if inputs > 1 else [-1])}, "flat")


def _as_images(inputs: int, channels: int, height: int | None) -> Body:
    pixels = max(inputs // channels, 1)
    if not height or pixels % height:
        height = next(side for side in range(math.isqrt(pixels), 0, -1) if pixels % side == 0)
    return _finished({"images": node("reshape", "x", shape=[-1, channels, height, pixels // height])}, "images")


def _embedding(inputs: int, tokens: int, units: int, positions: bool, init: str) -> Body:
    body = {"table": weight(init, tokens, units), "rows": node("take", "table", "x")}
    if not positions:
        return _finished(body, "rows")
    return _finished(body | {"places": weight(init, inputs, units), "placed": node("add", "rows", "places")}, "placed")


def _embedding_formula(positions: bool, **_: object) -> str:
    return "table[x] + places" if positions else "table[x]"


def _projection(name: str, source: str, inputs: int, units: int, init: str) -> Body:
    return {
        f"W_{name}": weight(init, inputs, units),
        f"b_{name}": weight("zeros", units),
        f"{name}_product": node("matmul", source, f"W_{name}"),
        name: node("add", f"{name}_product", f"b_{name}"),
    }


def _attention(inputs: int, heads: int, causal: bool | None, init: str) -> Body:
    width = max(inputs // heads, 1)
    body = {"scale": constant(width**-0.5)}
    for name in "qkv":
        body |= _projection(name, "x", inputs, heads * width, init)
    suffixes = [f"_{head + 1}" for head in range(heads)] if heads > 1 else [""]
    for head, n in enumerate(suffixes):
        for name in "qkv" if n else "":
            body[name + n] = node("slice", name, axis=-1, start=head * width, stop=(head + 1) * width)
        body |= {
            f"keys{n}": node("matrix_transpose", f"k{n}"),
            f"matches{n}": node("matmul", f"q{n}", f"keys{n}"),
            f"scores{n}": node("mul", f"matches{n}", "scale"),
            f"attention{n}": node("causal_softmax" if causal else "softmax", f"scores{n}"),
            f"mixed{n}": node("matmul", f"attention{n}", f"v{n}"),
        }
    if heads > 1:
        body["mixed"] = node("concat", *(f"mixed{n}" for n in suffixes), axis=-1)
    return _finished(body | _projection("out", "mixed", heads * width, inputs, init), "out")


def _attention_formula(heads: int, causal: bool | None, **_: object) -> str:
    mixed = f"{'causal_softmax' if causal else 'softmax'}(q @ kᵀ / √d) @ v"
    return f"{mixed if heads == 1 else f'({mixed}, for {heads} heads side by side)'} @ W_out + b_out"


declare(Layer(
    "dense", "Dense", "xW+b", "x @ W + b", "Connects every input to every unit.", _dense,
    (_size("units", 16, "How many outputs it has."), _ACTIVATION, _INIT), keywords="linear fully connected",
))
declare(Layer(
    "conv", "Conv2d", "∗", _conv_formula, "Learns small filters, and slides them over each image.", _conv,
    (
        _size("channels", 8, "How many filters it has."), _size("size", 3, "The side of each filter."),
        STRIDE, PADDING, _ACTIVATION, _INIT,
    ),
    input_size=lambda shape: shape[1] if len(shape) == 4 else None, keywords="convolution cnn",
))
declare(Layer(
    "flatten", "Flatten", "▭", "each row as one vector",
    "Lays each row's numbers out flat. A row of one number becomes that number, as a dataset's y has it.", _flatten,
    input_size=lambda shape: math.prod(shape[1:]), keywords="squeeze",
))
declare(Layer(
    "as_images", "As images", "▦", "each row as a picture",
    "Folds each row of pixels into an image, for Conv2d. A dataset's pictures keep their shape.", _as_images,
    (
        _size("channels", 1, "1 for grey, 3 for colour."),
        Setting("height", "int", None, "In pixels; if not set, the image is as square as it can be.", least=1),
    ),
    keywords="unflatten picture",
))
declare(Layer(
    "embedding", "Embedding", "[i]", _embedding_formula, "Learns a vector for each token number.", _embedding,
    (
        TOKENS, _size("units", 16, "The size of each vector."),
        Setting("positions", "bool", False, "Also learn a vector for each position, and add it."), _INIT,
    ),
    keywords="lookup token",
))
declare(Layer(
    "attention", "Self-attention", "qkᵀ", _attention_formula,
    "Lets each position of a sequence gather from the others. Time is the axis before the last.", _attention,
    (
        Setting("heads", "int", 1, "How many attentions run side by side.", least=1, below=65),
        Setting("causal", "bool", None, "Attend to no later position. Unless you choose, it is on for text."),
        _INIT,
    ),
    keywords="transformer multihead",
))
