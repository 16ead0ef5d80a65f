"""PyTorch's recurrent layers and cells, on padded and on packed sequences."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from wiregrad.engine.importing.recording import Tensor, apply, constant, current, inside, known
from wiregrad.engine.importing.tensors import Level
from wiregrad.engine.importing.words import indexing, layers
from wiregrad.engine.importing.words.arranging import concat, full, reshape, select, stack, swap
from wiregrad.engine.importing.words.loops import Cell
from wiregrad.graph.arrays import Array

_KINDS = {"lstm": ("LSTM", "ifgo"), "gru": ("GRU", "rzn"), "rnn_tanh": ("RNN", "h"), "rnn_relu": ("RNN", "h")}


def _cell(name: str, *weights: Any, projection: Tensor | None = None) -> Cell:
    cell = Cell(*_KINDS[name], *weights)._replace(projection=projection)
    return cell._replace(functions=[lambda x: apply(name[4:], x)]) if cell.kind == "RNN" else cell


def _states(hx: Tensor | Sequence[Tensor]) -> dict[str, Tensor]:
    return {"h": hx} if isinstance(hx, Tensor) else dict(zip("hc", hx, strict=True))


def _one_step(name: str) -> Callable[..., Any]:
    def step(x: Tensor, hx: Any, w_ih: Tensor, w_hh: Tensor, b_ih: Any, b_hh: Any) -> list[Tensor]:
        return [*_cell(name, w_ih, w_hh, b_ih, b_hh).stepper()({"x": x, **_states(hx)}).values()]

    return step


def _layers(name: str) -> Callable[..., Any]:
    def run(
        hx: Any,
        params: list[Tensor],
        has_biases: bool,
        num_layers: int,
        dropout: float,
        train: bool,
        bidirectional: bool,
        x: Any = None,
        batch_first: bool = False,
        data: Any = None,
        batch_sizes: Any = None,
    ) -> list[Tensor]:
        is_real = _is_real(batch_sizes) if data else None
        x, lengths = (x, None) if is_real is None else (_padded(data, is_real), constant(is_real.sum(axis=0)))
        starts, ways, lasts = _states(hx), 1 + bidirectional, []
        each, own = len(params) // (num_layers * ways), 2 + 2 * has_biases
        for layer in range(num_layers):
            x, sides = layers.dropout(x, dropout * train * bool(layer)), []
            for place in range(layer * ways, (layer + 1) * ways):
                weights, reverse = params[place * each : (place + 1) * each], bool(place % ways)
                cell = _cell(name, *weights[:own], projection=weights[own] if each > own else None)
                first = {key: select(start, 0, place) for key, start in starts.items()}
                with inside([*current().scope, Level(f"l{layer}" + "_reverse" * reverse)]):
                    lasts.append(cell.over(x, first, int(batch_first), reverse, lengths))
                sides.append(lasts[-1]["states"])
            x = concat(sides, -1)
        return [
            x if is_real is None else _packed(x, is_real),
            *(stack([last[key] for last in lasts], 0) for key in starts),
        ]

    return run


def _is_real(batch_sizes: Tensor) -> Array:
    """For each time step and row."""
    return np.arange((counts := known(batch_sizes))[0]) < counts[:, None]


def _packed(x: Tensor, is_real: Array) -> Tensor:
    return indexing.take(reshape(x, (-1, *x.shape[2:])), constant(np.flatnonzero(is_real)))


def _padded(data: Tensor, is_real: Array, filler: float = 0) -> Tensor:
    places = np.where(is_real, is_real.cumsum().reshape(is_real.shape) - 1, data.shape[0])
    return indexing.take(concat([data, full((1, *data.shape[1:]), filler, data)], 0), constant(places))


def _pack(x: Tensor, lengths: Tensor, batch_first: bool) -> list[Tensor]:
    is_real = np.arange((counts := known(lengths)).max())[:, None] < counts
    return [_packed(swap(x, 0, 1) if batch_first else x, is_real), constant(is_real.sum(axis=1))]


def _unpack(
    data: Tensor, batch_sizes: Tensor, batch_first: bool, padding_value: float, total_length: int
) -> list[Tensor]:
    is_real = np.pad(_is_real(batch_sizes), ((0, max(total_length - batch_sizes.shape[0], 0)), (0, 0)))
    padded = _padded(data, is_real, padding_value)
    return [swap(padded, 0, 1) if batch_first else padded, constant(is_real.sum(axis=0))]


OPS: dict[str, Callable[..., Any]] = {
    **{name: _layers(name) for name in _KINDS},
    **{f"{name}_cell": _one_step(name) for name in _KINDS},
    "_pack_padded_sequence": _pack,
    "_pad_packed_sequence": _unpack,
}
