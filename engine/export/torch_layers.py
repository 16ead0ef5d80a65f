"""The PyTorch module for each layer that is still as it was built."""

from dataclasses import dataclass, field

from wiregrad.engine.authoring import layers
from wiregrad.engine.export.model import Part
from wiregrad.engine.ir.program import Var
from wiregrad.graph.node import join, scope_of


@dataclass(frozen=True)
class StockModule:
    construction: str
    weights: dict[str, tuple[str, str]] = field(default_factory=dict)
    """For each of our weights: PyTorch's name for it, and what turns PyTorch's layout into ours."""
    call: str = "{module}({x})"
    activation: str = "none"
    unused: str = ""
    """A parameter that we lack. It stays at zero."""


def stock_module(model: Part, path: str) -> StockModule | None:
    node = model.document.nodes[path]
    layer = layers.layer_of(node)
    if layer is None or [port for port, _ in node.wires()] != ["x"] or not layers.is_as_built(model.document, path):
        return None
    x = model.lowered.values[join(scope_of(path), str(node.inputs["x"]))]
    assert isinstance(x, Var)
    s = layers.layer_settings(node)
    match layer.name:
        case "dense":
            weights = {"W": ("weight", ".T"), "b": ("bias", "")}
            return StockModule(f"nn.Linear({s['inputs']}, {s['units']})", weights, activation=s["activation"])
        case "conv":
            options = "".join(
                f", {name}={s[name]}" for name, usual in (("stride", 1), ("padding", 0)) if s[name] != usual
            )
            weights = {"K": ("weight", ""), "b": ("bias", "[:, None, None]")}
            return StockModule(
                f"nn.Conv2d({s['inputs']}, {s['channels']}, {s['size']}{options})", weights, activation=s["activation"]
            )
        case "flatten" if s["inputs"] > 1 and x.ndim > 1:
            return StockModule("nn.Flatten()")
        case "as_images" if x.ndim == 2:
            return StockModule(
                f"nn.Unflatten(1, {tuple(model.document.nodes[join(path, 'images')].settings['shape'][1:])})"
            )
        case "layer_norm" if x.shape[-1] == s["inputs"]:
            call = "{module}({x} - {x}[..., :1].detach())  # A shift changes nothing, but keeps a large mean's digits."
            weights = {"gain": ("weight", ""), "b": ("bias", "")}
            return StockModule(f"nn.LayerNorm({s['inputs']}, eps={s['eps']})", weights, call)
        case "rms_norm" if x.shape[-1] == s["inputs"]:
            return StockModule(f"nn.RMSNorm({s['inputs']}, eps={s['eps']})", {"gain": ("weight", "")})
        case "embedding" if not s["positions"]:
            return StockModule(
                f"nn.Embedding({s['tokens']}, {s['units']})", {"table": ("weight", "")}, "{module}({x}.long())"
            )
        case "rnn" | "gru" | "lstm":
            return _cell(
                layer.name,
                s["inputs"],
                s["units"],
                x.ndim,
                node.settings.get("axis") or 0,
                bool(node.settings.get("reverse")),
            )
    return None


def _cell(kind: str, inputs: int, units: int, rank: int, axis: int, reverse: bool) -> StockModule | None:
    if reverse or (rank, axis) not in ((2, 0), (3, 0), (3, 1)):
        return None
    weights = {"W": ("weight_ih_l0", ".T"), "U": ("weight_hh_l0", ".T"), "b": ("bias_ih_l0", "")}
    construction = f"nn.{kind.upper()}({inputs}, {units}{', batch_first=True' * axis})"
    if kind == "gru":
        return StockModule(construction, weights | {"b_h": ("bias_hh_l0", "")})
    return StockModule(construction, weights, unused="bias_hh_l0")
