"""A second reading of a graph file, which shares neither lowering nor differentiation with the engine.

It computes a node only when asked for it, runs each row of a loop with lengths on its own, and leaves the gradients to
PyTorch.
"""

import numpy as np
import torch

from support import pytorch
from wiregrad.engine.ir.settings import check_settings
from wiregrad.engine.lowering.seeds import op_settings, own_seeds
from wiregrad.engine.ops import OPS
from wiregrad.graph.node import NEXT, id_of, join, node_of


def loss_and_grads(graph, step=0, data=None):
    """At a training step, or for 0 as on the canvas. A weight that no gradient reaches has None."""
    held = {p: torch.tensor(node.value, requires_grad=True) for p, node in graph.nodes.items() if node.op == "weight"}
    given = {source: torch.tensor(rows) for source, rows in (data or {}).items()}
    loss = _Scope(graph, held, "", given, (step,)).read(graph.header.loss).sum()
    if loss.requires_grad:
        loss.backward()
    return loss.item(), {path: None if w.grad is None else w.grad.numpy() for path, w in held.items()}


class _Scope:
    def __init__(self, graph, held, path, given, key):
        self.graph, self.held, self.path, self.values, self.key = graph, held, path, dict(given), key

    def read(self, source):
        if source not in self.values:
            name = node_of(source)
            result = self._compute(join(self.path, name))
            named = {f"{name}.{part}": value for part, value in result.items()} if isinstance(result, dict) else {}
            self.values |= named or {name: result}
        return self.values[source]

    def _compute(self, path):
        node = self.graph.nodes[path]
        if node.value is not None:
            return self.held[path] if path in self.held else torch.tensor(node.value)
        if node.op == "if":
            return self.read(node.inputs[1 if self.read(node.inputs[0]) != 0 else 2])
        inputs = {port: self.read(source) for port, source in node.wires()}
        match node.op:
            case "output" | "until":
                return inputs[0]
            case "pack":
                return tuple(inputs.values())
            case "unpack":
                return dict(enumerate(inputs[0]))
            case "group":
                return self._outputs(self._inside(path, inputs, self.key))
            case "recurrent" if "lengths" in inputs:
                return self._row_by_row(path, inputs)
            case "recurrent":
                return self._loop(path, inputs)
        op = OPS[node.op]
        settings = check_settings(
            "", op.settings, op_settings(self.graph, path, own_seeds(self.graph) if op.random else {})
        )
        if node.op == "dropout":
            (x,), rate = inputs.values(), settings["rate"]
            dropped = np.random.default_rng([settings["seed"], *self.key]).random(x.shape) < rate
            return torch.where(torch.tensor(dropped), 0, x / (1 - rate)) if self.key[0] else x
        return pytorch.call(op, [*inputs.values(), *[self.key] * op.random], settings)

    def _inside(self, path, given, key):
        return _Scope(self.graph, self.held, path, given, key)

    def _having(self, path, op):
        return {id_of(inner): node for inner, node in self.graph.children(path).items() if node.op == op}

    def _outputs(self, body):
        return {name.partition("-")[2]: body.read(name) for name in self._having(body.path, "output")}

    def _loop(self, path, inputs):
        """Time is axis 0, and each memory starts in its full shape."""
        settings, memories = self.graph.nodes[path].settings, self._having(path, "memory")
        sequences = {name: inputs[name] for name in self._having(path, "step")}
        times = range(len(next(iter(sequences.values()))) if sequences else settings["steps"])
        held, frames = {name: inputs[name] for name in memories}, {}
        for count, t in enumerate(reversed(times) if settings.get("reverse") else times):
            body = self._inside(path, inputs | held | {n: xs[t] for n, xs in sequences.items()}, (*self.key, count))
            frames[t], held = self._outputs(body), {name: body.read(m.inputs[NEXT]) for name, m in memories.items()}
            if any(body.read(name).all() for name in self._having(path, "until")):
                break
        names = next(iter(frames.values()), ())
        return held | {name: torch.stack([frames[t][name] for t in sorted(frames)]) for name in names}

    def _row_by_row(self, path, inputs):
        """Every value is a vector with one number for each row."""
        sequences, rows = self._having(path, "step"), []
        steps = len(inputs[next(iter(sequences))])
        for row, length in enumerate(inputs["lengths"].int().tolist()):
            own = {name: (x[:length] if name in sequences else x)[..., row, None] for name, x in inputs.items()}
            results = self._loop(path, own)
            for name in (name.partition("-")[2] for name in self._having(path, "output")):
                padding = torch.zeros(steps - length, 1, dtype=torch.float64)
                results[name] = torch.cat([results[name], padding]) if length else padding
            rows.append(results)
        return {name: torch.cat([results[name] for results in rows], -1) for name in rows[0]}
