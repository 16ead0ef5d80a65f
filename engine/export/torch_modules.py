"""What a class of the PyTorch export holds: its parameters, its buffers and its modules."""

import math
import re
from dataclasses import dataclass, field

from wiregrad.engine.export.code import INDENT, Module, class_name, marked, quoted, unmarked
from wiregrad.engine.export.model import Part
from wiregrad.engine.export.names import Names, identifier
from wiregrad.engine.export.torch_layers import Place, StockModule, initialiser
from wiregrad.engine.ir.program import Var
from wiregrad.graph.node import display_name, id_of, join
from wiregrad.graph.training_settings import FROZEN

# What an nn.Module has already, and no attribute may hide.
_MODULE_ATTRIBUTES = """add_module apply bfloat16 buffers call_super_init children compile cpu cuda double dump_patches
    extra_repr forward get_buffer get_extra_state get_parameter get_submodule half ipu load_state_dict modules mtia
    named_buffers named_children named_modules named_parameters parameters register_backward_hook register_buffer
    register_forward_hook register_forward_pre_hook register_full_backward_hook register_full_backward_pre_hook
    register_load_state_dict_post_hook register_load_state_dict_pre_hook register_module register_parameter
    register_state_dict_post_hook register_state_dict_pre_hook set_extra_state set_submodule share_memory state_dict
    T_destination to to_empty train training xpu zero_grad"""


@dataclass
class Found:
    """What the classes turn out to hold, gathered as they are written."""

    places: dict[str, Place] = field(default_factory=dict)
    """Of each weight and state."""
    constants: dict[str, Var] = field(default_factory=dict)
    seeds: list[tuple[str, str, int]] = field(default_factory=list)
    """For each random node within a repeat: its module, its attribute there, and its seed."""
    classes: dict[str, str] = field(default_factory=dict)
    """The name of each class by its body, so that groups which are alike share one."""

    def class_for(self, module: Module, title: str, body: str, path: str) -> str:
        if (text := unmarked(body)[0]) not in self.classes:
            name = self.classes[text] = module.global_name(class_name(title))
            module.definitions.append("\n".join([marked(f"class {name}(nn.Module):", path), body]))
        return self.classes[text]


class Holdings:
    """Writes the `__init__` of one class. `prefix` leads to its module from the model."""

    def __init__(self, model: Part, found: Found, prefix: str) -> None:
        self._model, self._nodes, self._found, self.prefix = model, model.document.nodes, found, prefix
        self._names = Names({*_MODULE_ATTRIBUTES.split(), "loss"})
        self._attributes: dict[tuple[str, str], str] = {}
        self._lines: dict[str, None] = {}

    def attribute(self, path: str, role: str = "") -> str:
        if (path, role) not in self._attributes:
            label = identifier(display_name(path, self._nodes[path])) or identifier(id_of(path))
            self._attributes[path, role] = self._names.fresh(f"{label}_{role}")
        return self._attributes[path, role]

    def hold(self, path: str, line: str) -> None:
        self._lines[marked(INDENT * 2 + line, path)] = None

    def freeze(self, path: str, held: str) -> None:
        if self._nodes[path].settings.get(FROZEN):
            self.hold(path, f"{held}.requires_grad_(False)")

    def value(self, path: str) -> str:
        """The expression for a weight, a state or a constant."""
        name, node = self.attribute(path), self._nodes[path]
        if path not in self._model.learned:
            self.hold(path, f'self.register_buffer("{name}", {self.constant(path, "torch.tensor")}, persistent=False)')
            return f"self.{name}"
        shape = tuple(self._model.learned[path].shape)
        self._found.places[path] = Place(self.prefix + name, is_vector=len(shape) < 2)
        start = initialiser(node, f"torch.empty({', '.join(map(str, shape)) or ()})")
        if path in self._model.states:
            self.hold(path, f'self.register_buffer("{name}", {start})')
        else:
            self.hold(path, f"self.{name} = nn.Parameter({start})")
            self.freeze(path, f"self.{name}")
        return f"self.{name}"

    def constant(self, path: str, making: str) -> str:
        value = self._nodes[path].value
        if value is not None and not value.ndim and math.isfinite(value):
            return f"{making}({float(value)!r}{', dtype=DTYPE' * (making == 'torch.tensor')})"
        self._found.constants[path] = self._model.given[path]
        return f"{making}(CONSTANTS[{quoted(path)}])"

    def seed(self, path: str, seed: int) -> str:
        """The copies of a repeat share a class, so each is told its seeds from outside."""
        name = self.attribute(path, "seed")
        self.hold(path, f"self.{name} = 0  # build gives each copy its own.")
        self._found.seeds.append((self.prefix.removesuffix("."), name, seed))
        return f"self.{name}"

    def adopt(self, path: str, stock: StockModule, module: str) -> dict[str, str]:
        """Notes the places of a stock module's weights. `module` is its key. Returns what its texts are filled with."""
        keys = {"m": module, "n": self.attribute(path, "places") if "{n}" in stock.call else ""}
        held = {slot: "self." + re.sub(r"\.(\d+)$", r"[\1]", key) for slot, key in keys.items()}
        for ours, place in stock.places.items():
            self._found.places[join(path, ours)] = place._replace(key=self.prefix + place.key.format(**keys))
        return held

    def freeze_within(self, path: str, stock: StockModule, held: dict[str, str]) -> None:
        for ours, place in stock.places.items():
            self.freeze(join(path, ours), place.key.format(**held))
        for slot in ("m", "n"):
            if any(place.key.startswith(f"{{{slot}}}") for place in stock.places.values()) or (
                stock.is_written and slot == "m"
            ):
                self.freeze(path, held[slot])

    def constructor(self, *last: str) -> list[str]:
        lines = [*self._lines, *(INDENT * 2 + line for line in last)]
        return ["    def __init__(self):", "        super().__init__()", *lines, ""] * bool(self._lines)
