"""The PyTorch module for each layer that is still as it was built."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from wiregrad.engine.authoring import layers, sources
from wiregrad.engine.export.model import Part
from wiregrad.engine.ir.program import Var
from wiregrad.engine.ir.shapes import Shape
from wiregrad.engine.ops.windows import keywords, movement, per_side
from wiregrad.graph.node import Node, join, node_of, scope_of


class Place(NamedTuple):
    """Where a weight or a state lies in a state_dict."""

    key: str
    is_turned: bool = False
    is_vector: bool = False


@dataclass(frozen=True)
class StockModule:
    """In its texts, {m} stands for the module, {n} for a second one, and a port's name for that input."""

    construction: str = ""
    places: Mapping[str, Place] = field(default_factory=dict)
    call: str = "{m}({x})"
    activation: str = "none"
    setup: Sequence[str] = ()
    """Further lines of `__init__`."""
    lent: str = ""
    """Its output W."""
    definition: str = ""
    """The body of a class of its own, which then takes the place of a construction."""
    is_written: bool = False
    """It is no stock module after all, but a class that was written from the nodes."""

    @property
    def is_one_module(self) -> bool:
        return self.call.startswith("{m}") and "{n}" not in self.call


@dataclass(frozen=True)
class _Built:
    part: Part
    path: str
    settings: Mapping[str, Any]
    shapes: Mapping[str, Shape]

    def node(self, name: str) -> Node:
        return self.part.document.nodes[join(self.path, name)]

    def drawing(self, name: str, tensor: str = "{m}.weight") -> list[str]:
        """PyTorch's own way to draw a matrix is as good as Glorot's or He's."""
        is_usual = self.settings["init"] in ("glorot", "he") and self.settings["gain"] == 1
        return [] if is_usual else [initialiser(self.node(name), tensor)]


_WEIGHT, _TURNED = Place("{m}.weight"), Place("{m}.weight", is_turned=True)
_GAIN, _BIAS = Place("{m}.weight", is_vector=True), Place("{m}.bias", is_vector=True)
_NO_BIAS = ", bias=False"


def stock_module(part: Part, path: str) -> StockModule | None:
    node = part.document.nodes[path]
    layer = layers.layer_of(node)
    if path in part.lowered.own_rules:
        return None
    if layer is None or layer.name not in _MAKERS or not layers.is_as_built(part.document, path):
        return None
    values = {str(port): part.lowered.values.get(join(scope_of(path), source)) for port, source in node.wires()}
    shapes = {port: value.shape for port, value in values.items() if isinstance(value, Var)}
    settings = layers.layer_settings(node)
    own = {each.name: settings[each.name] for each in layer.settings}
    # A layer that does not fit its wires may compute all the same, by broadcasting.
    fits = len(shapes) == len(values) and "x" in shapes and layer.fit(shapes, **own).items() <= settings.items()
    return _MAKERS[layer.name](_Built(part, path, settings, shapes)) if fits else None


def initialiser(node: Node, tensor: str) -> str:
    """A call that fills a tensor as that weight was filled, and returns it."""
    how, size = sources.distribution(node)
    spelled = {"constant": f"{size:.9g}", "normal": f"std={size:.3g}", "uniform": f"{-size:.3g}, {size:.3g}"}[how]
    if how == "constant" and size in (0, 1):
        return f"nn.init.{'ones' if size else 'zeros'}_({tensor})"
    return f"nn.init.{how}_({tensor}, {spelled})"


def _with_bias(layer: _Built, **places: Place) -> dict[str, Place]:
    return places | ({"b": _BIAS} if layer.settings["bias"] else {})


def _dense(layer: _Built) -> StockModule | None:
    s = layer.settings
    if s["tied"] == "no":
        construction = f"nn.Linear({s['inputs']}, {s['units']}{_NO_BIAS * (not s['bias'])})"
        places = _with_bias(layer, W=_TURNED)
        return StockModule(construction, places, "{m}({x})", s["activation"], layer.drawing("W"), "{m}.weight.T")
    if len(layer.shapes["W"]) != 2:
        return None
    call = "F.linear({x}, {W}" + ".T" * (s["tied"] == "same") + ", {m}" * s["bias"] + ")"
    bias = f"nn.Parameter(torch.zeros({s['units']}))" * s["bias"]
    return StockModule(bias, {"b": Place("{m}", is_vector=True)} if bias else {}, call, s["activation"], lent="{W}")


def _embedding(layer: _Built) -> StockModule:
    s = layer.settings
    setup, places, call = [initialiser(layer.node("table"), "{m}.weight")], {"table": _WEIGHT}, "{m}({x}.long())"
    if s["positions"]:
        setup += [f"{{n}} = nn.Embedding({s['inputs']}, {s['units']})", initialiser(layer.node("places"), "{n}.weight")]
        places, call = places | {"places": Place("{n}.weight")}, call + " + {n}.weight[: {x}.shape[-1]]"
    padding = f", padding_idx={s['padding']}" * (s["padding"] in range(s["tokens"]))
    construction = f"nn.Embedding({s['tokens']}, {s['units']}{padding})"
    return StockModule(construction, places, call, setup=setup, lent="{m}.weight")


def _positions(layer: _Built) -> StockModule:
    s = layer.settings
    if s["mode"] != "learned":
        return StockModule(call=f"{{x}} + sinusoids({{x}}, {layer.node('places').settings.get('base', 10000)})")
    setup = [initialiser(layer.node("places"), "{m}.weight")]
    call = "{x} + {m}.weight[: {x}.shape[-2]]"
    return StockModule(f"nn.Embedding({s['length']}, {s['inputs']})", {"places": _WEIGHT}, call, setup=setup)


def _conv(kind: str, sides: int) -> Callable[[_Built], StockModule | None]:
    def make(layer: _Built) -> StockModule | None:
        s = layer.settings
        how = movement(s) | {
            name: s[name] for name, usual in (("output_padding", 0), ("groups", 1)) if s.get(name, usual) != usual
        }
        how = {
            name: per_side(v, sides) if isinstance(v, tuple) else v for name, v in {"size": s["size"], **how}.items()
        }
        if how.get("padding") == "same":
            added = [
                gap * (size - 1)
                for size, gap in zip(*(per_side(s[n], sides) for n in ("size", "dilation")), strict=True)
            ]
            if any(more % 2 for more in added) and "stride" in how:
                return None
            if "stride" in how:
                how["padding"] = added[0] // 2 if len({*added}) == 1 else tuple(more // 2 for more in added)
        options = keywords(how).replace("size=", "") + _NO_BIAS * (not s["bias"])
        construction = f"nn.{kind}({s['inputs']}, {s['channels']}{options})"
        return StockModule(
            construction, _with_bias(layer, K=_WEIGHT), activation=s["activation"], setup=layer.drawing("K")
        )

    return make


def _layer_norm(layer: _Built) -> StockModule:
    s, nodes = layer.settings, layer.part.document.nodes
    source = nodes[join(scope_of(layer.path), node_of(str(nodes[layer.path].inputs["x"])))]
    # Data may have a mean so large that PyTorch loses its spread. What a network computes has none such.
    is_raw = source.traits.holds_value or source.traits.gives_rows
    call = "{m}({x} - {x}[..., :1].detach())" if is_raw else "{m}({x})"
    construction = f"nn.LayerNorm({s['inputs']}{_eps(s)}{_NO_BIAS * (not s['bias'])})"
    return StockModule(construction, _with_bias(layer, gain=_GAIN), call)


def _eps(settings: Mapping[str, Any]) -> str:
    return "" if settings["eps"] == 1e-5 else f", eps={settings['eps']}"


def _batch_norm(layer: _Built) -> StockModule | None:
    s, x = layer.settings, layer.shapes["x"]
    if not (2 <= len(x) <= 5 and s["eps"]):
        return None
    momentum = f", momentum={s['momentum']}" * (s["momentum"] != 0.1)
    places = {"running_mean": Place("{m}.running_mean"), "running_variance": Place("{m}.running_var")}
    # PyTorch refuses a batch with one number for each channel. Wiregrad takes the running averages for it.
    call = "{m}.train(self.training and len({x}) > 1)({x})" if {*x[2:]} <= {1} else "{m}({x})"
    call = "{m}.eval()({x})" if s["statistics"] == "fixed" else call
    construction = f"nn.BatchNorm{max(len(x) - 2, 1)}d({s['inputs']}{_eps(s)}{momentum})"
    return StockModule(construction, places | {"gain": _GAIN, "b": _BIAS}, call)


def _group_norm(layer: _Built) -> StockModule | None:
    s, x = layer.settings, layer.shapes["x"]
    if len(x) < 2 or (x[1] == s["groups"] and {*x[2:]} <= {1}):
        return None
    return StockModule(f"nn.GroupNorm({s['groups']}, {s['inputs']}{_eps(s)})", {"gain": _GAIN, "b": _BIAS})


def _attention(layer: _Built) -> StockModule | None:
    s, shapes = layer.settings, layer.shapes
    if s["mask"] != "none" and len(shapes["mask"]) < 1 + (s["mask"] == "pairs"):
        return None
    size, inner = s["inputs"], s["heads"] * max(s["inputs"] // s["heads"], 1)
    other, no_bias = s.get("context_inputs", size), _NO_BIAS * (not s["bias"])
    sizes = {"q": (size, inner), "k": (other, inner), "v": (other, inner), "out": (inner, size)}
    setup = [f"self.{name} = nn.Linear({a}, {b}{no_bias})" for name, (a, b) in sizes.items()]
    if len({*sizes.values()}) == 1:
        setup = [f"self.q, self.k, self.v, self.out = (nn.Linear({size}, {size}{no_bias}) for _ in range(4))"]
    if drawing := layer.drawing("W_q", "part.weight"):
        setup += ["for part in self.children():", f"    {drawing[0]}"]
    keys_from = "context" if "context" in shapes else "x"
    heads = f"unflatten(-1, ({s['heads']}, -1)).transpose(-2, -3)"
    lines = [f"q, k, v = (each.{heads} for each in (self.q(x), self.k({keys_from}), self.v({keys_from})))"]
    lines += ["q, k = rotary(q, 10000), rotary(k, 10000)"] * s.get("rotary", False)
    how = ", is_causal=True" * bool(s.get("causal"))
    if s["mask"] != "none":
        lines.append(f"seen = mask[..., None, {'None' if s['mask'] == 'keys' else ':'}, :] != 0")
        lines += ["seen = seen & seen.new_ones(q.shape[-2], k.shape[-2]).tril()"] * bool(how)
        how = ", attn_mask=seen"
    lines.append(f"return self.out(F.scaled_dot_product_attention(q, k, v{how}).transpose(-2, -3).flatten(-2))")
    ports = [port for port in ("x", "context", "mask") if port in shapes]
    definition = ["def __init__(self):", *(f"    {line}" for line in ("super().__init__()", *setup)), ""]
    definition += [f"def forward(self, {', '.join(ports)}):", *(f"    {line}" for line in lines)]
    places = {f"W_{name}": Place(f"{{m}}.{name}.weight", is_turned=True) for name in sizes}
    places |= {f"b_{name}": Place(f"{{m}}.{name}.bias", is_vector=True) for name in sizes if s["bias"]}
    call = "{m}(" + ", ".join(f"{{{port}}}" for port in ports) + ")"
    return StockModule(places=places, call=call, definition="\n".join(f"    {line}".rstrip() for line in definition))


def _flatten(layer: _Built) -> StockModule | None:
    if len(layer.shapes["x"]) < 2:
        return None
    return StockModule("nn.Flatten()") if layer.settings["inputs"] > 1 else StockModule(call="{x}.flatten()")


def _folding(name: str) -> Callable[[_Built], StockModule | None]:
    def make(layer: _Built) -> StockModule | None:
        if len(layer.shapes["x"]) != 2:
            return None
        call = "{m}({x})" + ".mT" * layer.settings.get("for_conv", False)
        return StockModule(f"nn.Unflatten(1, {tuple(layer.node(name).settings['shape'][1:])})", call=call)

    return make


def _global_pool(layer: _Built) -> StockModule:
    axes = "{x}.{0}(-2)" if layer.settings["over_time"] else "{x}.flatten(2).{0}(-1)"
    return StockModule(call=axes.replace("{0}", layer.settings["mode"]) + ".values" * (layer.settings["mode"] == "max"))


def _cell(kind: str) -> Callable[[_Built], StockModule | None]:
    def make(layer: _Built) -> StockModule | None:
        loop, s = layer.part.document.nodes[layer.path].settings, layer.settings
        axis = loop.get("axis") or 0
        if (
            loop.get("reverse")
            or [*layer.shapes] != ["x"]
            or (len(layer.shapes["x"]), axis) not in ((2, 0), (3, 0), (3, 1))
        ):
            return None
        places = {"W": Place("{m}.weight_ih_l0", True), "U": Place("{m}.weight_hh_l0", True)}
        places["b"] = Place("{m}.bias_ih_l0", is_vector=True)
        construction = f"nn.{kind}({s['inputs']}, {s['units']}{', batch_first=True' * axis})"
        if kind == "GRU":
            return StockModule(construction, places | {"b_h": Place("{m}.bias_hh_l0", is_vector=True)})
        unused = "nn.init.zeros_({m}.bias_hh_l0).requires_grad_(False)  # One bias is enough."
        return StockModule(construction, places, setup=[unused])

    return make


_MAKERS: dict[str, Callable[[_Built], StockModule | None]] = {
    "dense": _dense,
    "embedding": _embedding,
    "positions": _positions,
    "conv": _conv("Conv2d", 2),
    "conv_1d": _conv("Conv1d", 1),
    "conv_transpose": _conv("ConvTranspose2d", 2),
    "layer_norm": _layer_norm,
    "rms_norm": lambda layer: StockModule("nn.RMSNorm({inputs}, eps={eps})".format(**layer.settings), {"gain": _GAIN}),
    "batch_norm": _batch_norm,
    "group_norm": _group_norm,
    "attention": _attention,
    "cross_attention": _attention,
    "flatten": _flatten,
    "as_images": _folding("images"),
    "as_sequence": _folding("sequence"),
    "global_pool": _global_pool,
    **{kind.lower(): _cell(kind) for kind in ("RNN", "GRU", "LSTM")},
}
