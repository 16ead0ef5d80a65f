"""Why the loss leaps at one step: a few rows of its batch, or an update shortly before."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from wiregrad.engine.autodiff.prune import prune
from wiregrad.engine.data.dataset import Dataset
from wiregrad.engine.data.preprocessing import features_of
from wiregrad.engine.ir.program import Var
from wiregrad.engine.lowering import Lowered, lower
from wiregrad.engine.run.interpret import Run
from wiregrad.engine.run.norms import norm
from wiregrad.engine.train.by_layer import weights_by_layer
from wiregrad.engine.train.scores import Scorer, sample
from wiregrad.engine.train.trainer import Trainer
from wiregrad.graph.arrays import Array
from wiregrad.graph.document import Document, Edit
from wiregrad.graph.errors import WiregradError, counted, quote
from wiregrad.graph.node import node_of

_LEAP = 3
"""So many times the usual loss is a spike."""
_OTHER_BATCHES, _STEPS_BACK, _MOST_TRIED_LAYERS = 7, 8, 8
_MOST_NAMED_ROWS, _MOST_TRIED_ROWS = 3, 256
_FAR, _TYPICAL_ROWS = 8, 2000


@dataclass(frozen=True)
class Spike:
    text: str
    node: str
    dataset: str = ""
    rows: tuple[int, ...] = ()
    """By their numbers in the source."""
    place: int | None = None
    """Of the worst row, if that is in this step's batch."""


@np.errstate(all="ignore")
def spike_at(document: Document, document_at: Callable[[int], Document], earliest: int) -> Spike | None:
    """`document_at` gives the graph as it was at any step from the `earliest` on."""
    lowered = lower(document)
    lowered.require_loss(document)
    return _from_update(document, lowered, document_at, earliest) or _from_rows(document, lowered)


def _loss(document: Document, lowered: Lowered, batch: int) -> float:
    (run := Run(prune(lowered.block), lowered.arguments(document, batch=batch))).require_success()
    return float(run.results[0])


def _usual_loss(document: Document, lowered: Lowered, after: int) -> float:
    batches = range(after + 1, after + 1 + (_OTHER_BATCHES if lowered.datasets else 1))
    return float(np.median([_loss(document, lowered, batch) for batch in batches]))


def _from_rows(document: Document, lowered: Lowered) -> Spike | None:
    if not lowered.datasets:
        return None
    step, scorer = document.header.step, Scorer(document, lowered)
    data, (x, y) = scorer.dataset, scorer.dataset.batch(step)
    whole, usual = scorer.score_of(x, y, np.arange(len(y))), _usual_loss(document, lowered, step)
    if not whole.loss > _LEAP * usual > 0:
        return None
    if (full := min(data.batch_size, len(data.train_y))) * _LEAP * usual >= len(y) * whole.loss:
        why = f"this batch ends an epoch, with {counted(len(y), 'row')} in place of {full:,}, so its loss varies more"
        return Spike(why, scorer.path)
    if answers := whole.answers:
        each = answers.surprises if answers.classes else np.square(answers.guesses - answers.truths)
        losses = np.where(answers.is_counted, each, 0).reshape(len(y), -1).sum(axis=1)
    else:  # Each row twice, since an axis of one would broadcast.
        pairs = (np.array([place] * min(2, len(y))) for place in range(min(len(y), _MOST_TRIED_ROWS)))
        losses = np.array([scorer.score_of(x[pair], y[pair], pair).loss for pair in pairs])
    shares = losses / losses.sum()
    worst = [int(place) for place in np.argsort(-shares)[:_MOST_NAMED_ROWS] if shares[place] >= shares.max() / 4]
    if not shares[worst].sum() > 0.5:
        return None
    numbers = data.numbers[data.places_in_batch(step)[worst]].tolist()
    node, why = next(_oddities(document, lowered, scorer, worst[0]))
    if node == node_of(str(document.header.loss)) and answers and y.ndim == 1:
        names = data.classes or ()
        said, true = (
            quote(names[int(n)]) if int(n) in range(len(names)) else f"{n:.4g}"
            for n in (answers.guesses[worst[0]], y[worst[0]])
        )
        why = f"the network says {said}, but its target is {true}"
    rows, others = data.row_name(numbers[0]), " and ".join(map(data.row_name, numbers[1:]))
    text = (
        f"{rows} makes {shares[worst[0]]:.0%} of this loss, which is {whole.loss / usual:,.0f} times the usual: {why}"
    )
    return Spike(
        text + f". Next {'come' if numbers[2:] else 'comes'} {others}" * bool(others),
        node,
        scorer.path,
        tuple(numbers),
        worst[0],
    )


def _oddities(document: Document, lowered: Lowered, scorer: Scorer, place: int) -> Iterator[tuple[str, str]]:
    """The nodes at which a row of the batch stands out, from first to last, each with how."""
    data, step = scorer.dataset, document.header.step
    yield from ((scorer.path, why) for why in _far_cells(data, int(data.places_in_batch(step)[place])))
    values = Run(lowered.block, lowered.arguments(document, batch=step)).values[()]
    count = len(data.places_in_batch(step))
    for path in document.schedule():
        for source in () if document.nodes[path].traits.gives_rows else lowered.outputs.get(path, ()):
            value = values.get(var) if isinstance(var := lowered.values.get(source), Var) else None
            if value is not None and np.shape(value)[:1] == (count,) and count > 2:
                sizes = np.array([norm(row) for row in np.asarray(value)])
                if sizes[place] > _FAR * (others := np.percentile(np.delete(sizes, place), 75)) > 0:
                    yield path, f"at '{path}' it is {sizes[place] / others:,.0f} times as large as the other rows"
    yield node_of(str(document.header.loss)), "nothing else about it stands out"


def _far_cells(data: Dataset, place: int) -> Iterator[str]:
    if data.is_sequence:
        return
    rows, saved = sample(len(data.train_y), _TYPICAL_ROWS), data.preprocessing
    columns: list[tuple[str, float, Array]] = [] if data.classes else [(data.target, data.y[place], data.y[rows])]
    if not data.image_shape:
        own, typical = saved.original(data.x[place]), saved.original(data.x[rows])
        features = enumerate(features_of(saved.columns, saved.categories))
        columns += [(name, own[index], typical[:, index]) for index, (name, category) in features if category is None]
    found = []
    for name, number, others in columns:
        low, high = np.percentile(others, [5, 95])
        if high > low and (distance := max(low - number, number - high) / (high - low)) > _FAR / 4:
            found.append((distance, f"its {quote(name)} is {number:.6g}, where most are from {low:.3g} to {high:.3g}"))
    yield from (text for _, text in sorted(found, reverse=True))


def _from_update(
    document: Document, lowered: Lowered, document_at: Callable[[int], Document], earliest: int
) -> Spike | None:
    step = document.header.step
    first = max(step - _STEPS_BACK, earliest)
    try:
        now, usual = _usual_loss(document, lowered, step), _usual_loss(start := document_at(first), lower(start), step)
        if not now > _LEAP * usual > 0:
            return None
        for old in map(document_at, range(first, step)):  # Each afresh, since a setting may have changed between.
            trainer = Trainer(old, compiled=False, lowered=(lowered := lower(old)))
            trainer.is_logged = False
            trainer.step()
            new = trainer.snapshot().applied_to(old)
            if (low := _usual_loss(old, lowered, step)) < _LEAP * usual <= (high := _usual_loss(new, lowered, step)):
                break
        else:
            return None  # It came of an edit.
    except WiregradError:
        return None
    layer = _most_harmful(old, new, lowered, step)
    text = (
        f"the update at step {old.header.step:,} raised the loss from {low:.3g} to {high:.3g}, most of all in '{layer}'"
    )
    if (cause := _from_rows(old, lowered)) and cause.rows:
        return Spike(f"{text}. In that step, {cause.text}", layer, cause.dataset, cause.rows)
    return Spike(f"{text}. No row stands out, so try a lower rate, or clipping", layer)


def _most_harmful(old: Document, new: Document, lowered: Lowered, step: int) -> str:
    """The layer whose update alone raises the loss most, of those that have changed most."""

    def change(layer: str) -> float:
        pairs = [(np.asarray(old.nodes[path].value), np.asarray(new.nodes[path].value)) for path in layers[layer]]
        return sum(norm(after - before) for before, after in pairs) / (sum(norm(before) for before, _ in pairs) or 1)

    def harm(layer: str) -> float:
        (mixed := old.copy()).apply(Edit({path: new.nodes[path] for path in (layer, *old.inside(layer))}))
        return _loss(mixed, lowered, step)

    layers = dict(weights_by_layer(old))
    return max(sorted(layers, key=change)[-_MOST_TRIED_LAYERS:], key=harm, default=node_of(str(old.header.loss)))
