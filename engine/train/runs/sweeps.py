"""Which runs a sweep has. All are checked before any starts."""

import itertools
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from wiregrad.engine.authoring import knobs, sources
from wiregrad.engine.authoring.knobs import RATE
from wiregrad.engine.authoring.layers import weight_bytes
from wiregrad.engine.authoring.starter import with_validation
from wiregrad.engine.ir.settings import Setting
from wiregrad.engine.run.trace import Plan, Trace
from wiregrad.engine.run.work import work_of
from wiregrad.engine.train.runs.training import Training
from wiregrad.engine.train.runs.trials import Outcome, Trial
from wiregrad.engine.train.scores import CalledOff
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError, quote
from wiregrad.graph.training_settings import LOSS

MOST_RUNS = 500
RATES = tuple(float(f"{digit}e{power}") for power in range(-5, 1) for digit in (1, 3))
RATE_STEPS = 100
_NEARLY, _SOLVED = 0.8, 1e-3
_SPLITTING = ("test", "validation", "fold", "seed", "shuffle", "source", "target")


class Range(NamedTuple):
    low: float
    high: float


@dataclass(frozen=True)
class Sweep:
    trials: list[Trial]
    """The longest first, so that no core is left alone with one at the end."""
    notes: list[str]
    size: int
    """The bytes of all the runs' weights."""


def plan(
    document: Document,
    varied: Sequence[tuple[str, str]],
    steps: int | None,
    until_best: bool = False,
    draws: int | None = None,
    seed: int = 0,
    is_wanted: Callable[[], bool] = lambda: True,
) -> Sweep:
    """`varied` has each name with its values as typed. With no number of random `draws`, all combinations run."""
    if not varied:
        raise WiregradError("choose a setting to vary")
    base, known, choices = _untrained(document), knobs.knobs(document), dict[str, list[Any] | Range]()
    for name, text in varied:
        if name in choices:
            raise WiregradError(f"{quote(name)} is varied twice; give all its values at once")
        choices[name] = _values(name, knobs.find(known, name).setting, text)
    datasets = [path for path, node in base.nodes.items() if node.traits.gives_rows]
    notes = [
        f"with {name} varied, the runs are scored on different rows"
        for name in choices
        if name.rpartition(".")[0] in datasets and name.rpartition(".")[2] in _SPLITTING
    ]
    if any(node.settings.get(LOSS) for node in base.nodes.values()):
        notes.append(f"of several losses, the runs are ranked by '{base.header.loss}', where lower may not be better")
    for path in datasets:
        if f"{path}.validation" not in choices and (edit := with_validation(base, path)):
            base.apply(edit)
            notes.append(f"'{path}' had no validation rows to choose by, so the runs hold some back from training")
    sizes, work = [], {}
    for values in _grid(choices) if draws is None else _drawn(choices, known, draws, seed):
        if not is_wanted():
            raise CalledOff
        trial = Trial(base, values, steps, until_best)
        size, work[trial] = _checked(trial)
        sizes.append(size)
    return Sweep(sorted(work, key=lambda trial: -work[trial]), notes, sum(sizes))


def rate_trials(document: Document) -> list[Trial]:
    """Short runs from the start, without schedules, since a warm-up is slow on purpose."""
    base = _untrained(document)
    base.apply(knobs.without_schedules(base))
    knobs.find(knobs.knobs(base), RATE)
    trials = [Trial(base, {RATE: rate}, RATE_STEPS, is_probe=True) for rate in RATES]
    _checked(trials[0])
    return trials


def suggested_rate(outcomes: Mapping[float, Outcome]) -> float | None:
    """The lowest that gains nearly as much as the best. A short run favours rates that a long one finds too high."""
    losses = {rate: each.metrics.get("train_loss", math.inf) for rate, each in sorted(outcomes.items())}
    losses = {rate: loss for rate, loss in losses.items() if math.isfinite(loss)}
    start = next(iter(losses.values()), 0)
    if start > 0 <= min(losses.values()):  # Then it is the factor by which it falls that counts.
        losses, start = {rate: math.log(max(loss / start, _SOLVED)) for rate, loss in losses.items()}, 0
    gain = start - min(losses.values(), default=0)
    return next((rate for rate, loss in losses.items() if start - loss >= _NEARLY * gain > 0), None)


def spelled(value: Any) -> str:
    if isinstance(value, list | tuple):
        return "×".join(map(spelled, value)) if all(isinstance(each, int) for each in value) else str([*value])
    return (
        str(value).lower()
        if isinstance(value, bool | None)
        else f"{value:g}"
        if isinstance(value, float)
        else str(value)
    )


def in_words(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} {spelled(value)}" for name, value in values.items())


def _untrained(document: Document) -> Document:
    (base := document.copy()).apply(sources.reset(document))
    return base


def _values(name: str, setting: Setting, text: str) -> list[Any] | Range:
    is_range = setting.kind in ("int", "float") and text.count("..") == 1
    words = [word.strip() for word in (text.split("..") if is_range else re.split("[,;]", text))]
    try:
        if not all(words):
            raise WiregradError("a value is missing; write them as 8,16,32")
        values = [setting.parse(word) for word in words]
    except WiregradError as error:
        raise WiregradError(f"{name}: {error}") from None
    return Range(*sorted(values)) if is_range else [*{repr(value): value for value in values}.values()]


def _grid(choices: Mapping[str, list[Any] | Range]) -> list[dict[str, Any]]:
    for name in (name for name, values in choices.items() if isinstance(values, Range)):
        raise WiregradError(f"{name}: a range is for random draws; say how many, or list the values")
    _require_few(math.prod(map(len, choices.values())))
    return [dict(zip(choices, values, strict=True)) for values in itertools.product(*choices.values())]


def _drawn(
    choices: Mapping[str, list[Any] | Range], known: Mapping[str, knobs.Knob], count: int, seed: int
) -> list[dict[str, Any]]:
    """No combination twice, so there are fewer if there are no more."""

    def draw(name: str) -> Any:
        if not isinstance(values := choices[name], Range):
            return values[chance.integers(len(values))]
        is_wide = 0 < 4 * values.low <= values.high
        number = float(np.exp(chance.uniform(*np.log(values))) if is_wide else chance.uniform(*values))
        return (
            round(number)
            if known[name].setting.kind == "int"
            else min(max(float(f"{number:.3g}"), values.low), values.high)
        )

    _require_few(count)
    chance = np.random.default_rng(seed)
    drawn = ({name: draw(name) for name in choices} for _ in range(20 * count))
    return [*{repr(values): values for values in drawn}.values()][:count]


def _require_few(count: int) -> None:
    if not 0 < count <= MOST_RUNS:
        raise WiregradError(f"a sweep has from 1 to {MOST_RUNS} runs, and this would have {count:,}")


def _checked(trial: Trial) -> tuple[int, float]:
    """The bytes of its weights, and about how long a step takes."""
    try:
        document, lowered = trial.graph()
        lowered.require_loss(document)
        Trace(Plan(document, lowered), document).require_sound()
        training = Training(document, lowered, compiled=False)
        if not training.trainer.has_weights:
            raise WiregradError("there is no weight to train")
        if trial.until_best:
            training.require_validation()
    except WiregradError as error:
        raise WiregradError(f"with {in_words(trial.values)}: {error}") from None
    return weight_bytes(document.nodes.values()), work_of(lowered.block).seconds()
