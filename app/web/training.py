"""Training, with the editor's own cards, and the optimizer's rules."""

import math
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from wiregrad.editor.core import inspection
from wiregrad.editor.core.run import chains
from wiregrad.editor.draw import theme
from wiregrad.editor.draw.shapes import placed
from wiregrad.engine.authoring import sources
from wiregrad.engine.ops.optimizers import RULES
from wiregrad.graph.document import Chain
from wiregrad.web.controls import Control, button, choice, drawing, for_setting, row, text
from wiregrad.web.part import Desk, Part

if TYPE_CHECKING:
    from wiregrad.editor.features.training.monitor import Monitor

_STEPS_A_SECOND = 30
_ADD = "+ Rule"
_RULE_NAMES = {rule.title: name for name, rule in RULES.items()}


class Training(Part):
    def __init__(self, desk: Desk) -> None:
        self._desk, self._session = desk, desk.session
        self.keys = {"T": self._train_or_pause, "S": self._step}
        self._cards: tuple[object, Control] | None = None

    @cached_property
    def _monitor(self) -> "Monitor":
        # A page starts sooner without these.
        from wiregrad.editor.core.run.rewinder import Rewinder
        from wiregrad.editor.core.run.trainer import BackgroundTrainer
        from wiregrad.editor.features.training.monitor import Monitor

        return Monitor(trainer := BackgroundTrainer(self._session), Rewinder(trainer))

    @property
    def _is_wanted(self) -> bool:
        document = self._session.document
        has_weights = any(node.traits.trains for node in document.nodes.values())
        return has_weights and document.header.loss is not None and not document.header.assignment

    @property
    def _has_cards(self) -> bool:
        return self._session.trace.has_data or bool(self._session.document.header.step)

    def pause(self) -> None:
        if self._session.is_training:
            self._monitor.trainer.pause()

    def advance(self) -> float | None:
        if not ("_monitor" in vars(self) or (self._is_wanted and self._has_cards)):
            return None
        monitor = self._monitor
        monitor.trainer.poll()
        monitor.poll()
        return 0.01 if monitor.trainer.is_busy or not monitor.is_current else None

    def controls(self) -> Mapping[str, Iterable[Control]]:
        session = self._session
        if not self._is_wanted or session.lens:
            return {}
        step, loss = session.document.header.step, session.trace.loss
        buttons = row(
            "training",
            button(
                "train", "▮▮ Pause" if session.is_training else "▶ Train", self._train_or_pause, "T", tone="primary"
            ),
            button("update", "Step", self._step, "One update of the weights (S)"),
            button("reset", "Reset", self._reset, on=sources.is_trained(session.document)),
            text("progress", f"Step {step:,}" + (f"  ·  loss {loss:.4g}" if loss is not None else ""), "muted"),
        )
        is_alone = not (inspection.selected_node(session) or session.chosen_wire)
        return {
            "foot": [buttons, *([self._drawn_cards()] if self._has_cards else [])],
            "detail": self._rules() if is_alone else (),
        }

    def _drawn_cards(self) -> Control:
        from wiregrad.editor.features.training.card_layout import picture_of

        monitor, width = self._monitor, self._desk.room("foot")
        state = self._session.document.header, monitor.assessment, monitor.is_current, width, theme.current()
        if self._cards is None or self._cards[0] != state:
            # A phone has room for two cards only if they are drawn as for a wider panel.
            picture = picture_of(monitor, size := (max(width, 460), 200 if monitor.has_dataset else 130))
            shapes = (
                placed(each, (0, 0), width / size[0]) for each in (*picture.under, *picture.points, *picture.over)
            )
            self._cards = state, drawing("cards", shapes, width, size[1] * width / size[0])
        return self._cards[1]

    def _rules(self) -> Iterator[Control]:
        chain = self._session.document.header.optimizer
        yield text("optimizer", "Optimizer", "title")
        for place, spelling in enumerate(chain):
            rule = chains.rule_of(spelling)
            yield row(
                f"rule.{place}",
                button(
                    f"rule.{place}.up",
                    "↑",
                    partial(self._take, chains.moved(chain, place, place - 1)),
                    "Earlier",
                    place,
                ),
                button(f"rule.{place}.remove", "✕", partial(self._take, chains.moved(chain, place, None)), "Remove"),
                text(f"rule.{place}.name", rule.title if rule else "Unknown rule"),
            )
            for setting in rule.settings[:1] if rule else ():
                write = partial(self._configure, chain, place, setting.name)
                yield for_setting(
                    f"rule.{place}.{setting.name}", setting, spelling.get(setting.name, setting.default), write
                )
        yield choice("rule.add", "", [_ADD, *_RULE_NAMES], _ADD, partial(self._add, chain), _ADD)

    def _add(self, chain: Chain, title: str) -> None:
        if title in _RULE_NAMES:
            self._take(chains.with_rule(chain, _RULE_NAMES[title]))

    def _configure(self, chain: Chain, place: int, name: str, value: Any) -> None:
        self._take(chains.configured(chain, place, name, value))

    def _take(self, chain: Chain) -> None:
        self._session.apply(chains.replace_chain(self._session.document, None, chain))

    def _train_or_pause(self) -> None:
        if self._session.is_training:
            self.pause()
        elif self._is_wanted:
            self._monitor.trainer.pace.steps_per_second = math.inf if self._session.trace.has_data else _STEPS_A_SECOND
            self._monitor.trainer.start()

    def _step(self) -> None:
        if self._is_wanted:
            self._monitor.trainer.step()

    def _reset(self) -> None:
        self._monitor.trainer.reset()
