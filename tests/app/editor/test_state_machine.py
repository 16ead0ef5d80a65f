"""Random sequences of every kind of edit: undo gives the start, and redo and the saved file give the end.

Every command of the editor is tried on the graphs that come of them, too. WIREGRAD_EXAMPLES=200 searches for longer.
"""

import json
import os
import random
from contextlib import suppress
from functools import partial
from pathlib import Path

from hypothesis import HealthCheck, Phase, assume, note, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from support.window_unseen import unseen_editor
from wiregrad import assets
from wiregrad.api import opened
from wiregrad.editor.core.session import Session
from wiregrad.engine.authoring import catalog, layers, sources
from wiregrad.engine.authoring.unroll import unroll
from wiregrad.engine.ops import OPS
from wiregrad.engine.ops.optimizers import PRESETS
from wiregrad.engine.teaching.expand import expand_backward
from wiregrad.engine.train.trainer import Trainer
from wiregrad.graph import edits, grouping, limits, reading, writing
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import Node, id_of, scope_of

PICK = st.integers(0, 10**4)
SEEDED = settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
ODD_NUMBERS = (float("nan"), 1e300, -50.5, 0)
CASES = Path(__file__).parents[2] / "cases" / "structure"
TOO_LARGE = "experts"
GRAPHS = {
    **{name: assets.examples()[name].read_text("utf-8") for name in (TOO_LARGE, "circuit", "xor", "newton", "iris")},
    **{
        name: json.dumps(json.loads((CASES / f"{name}.json").read_text("utf-8"))["graph"])
        for name in ("rnn_ragged", "rnn_nested", "nested_groups", "lazy_if", "tuples")
    },
}


def pick(options, number):
    options = list(options)
    if not options:
        raise WiregradError("nothing to pick")
    return options[number % len(options)]


class Editing(RuleBasedStateMachine):
    @initialize(name=st.sampled_from(["circuit", "xor", "experts", "newton"]))
    def open(self, name):
        self.session = Session()
        self.session.open(opened(name))
        self.document = self.session.document
        self.start = writing.dumps(self.document)

    def attempt(self, make):
        """An edit may be refused, with a message; then nothing has changed."""
        before = writing.dumps(self.document)
        try:
            edit = make()
        except WiregradError:
            edit = None
        if edit is None or not self.session.apply(edit[0] if type(edit) is tuple else edit):
            assert writing.dumps(self.document) == before

    def node(self, number, *ops):
        return pick(sorted(path for path, node in self.document.nodes.items() if not ops or node.op in ops), number)

    def siblings(self, numbers):
        paths = sorted(self.document.children(scope_of(self.node(numbers[0]))))
        return {pick(paths, number) for number in numbers}

    @rule(entry=PICK, place=PICK)
    def add(self, entry, place):
        scope = pick(["", *sorted(p for p, node in self.document.nodes.items() if node.traits.has_body)], place)
        chosen = pick([e for e in catalog.entries(self.document, scope) if e.category != "Data"], entry)
        self.attempt(lambda: edits.insert(self.document, scope, chosen.nodes(), (place, 0)))

    @rule(reader=PICK, port=PICK, source=st.none() | PICK)
    def wire(self, reader, port, source):
        def make():
            path, trace = self.node(reader), self.session.trace
            others = sorted(self.document.children(scope_of(path)))
            offered = [s for other in others for s in catalog.output_sources(self.document, trace, other)]
            chosen = None if source is None else pick(offered, source)
            return catalog.connect(self.document, path, pick(catalog.input_ports(self.document, path), port), chosen)

        self.attempt(make)

    @rule(
        numbers=st.lists(PICK, min_size=1, max_size=4),
        action=st.sampled_from(["delete", "duplicate", "paste", "group", "move"]),
    )
    def on_selection(self, numbers, action):
        document = self.document
        actions = {
            "delete": lambda paths: edits.delete(document, paths),
            "duplicate": lambda paths: edits.duplicate(document, paths, (20, 20)),
            "paste": lambda paths: edits.insert(document, "", edits.extract(document, paths), (20, 20)),
            "group": lambda paths: grouping.group(document, paths),
            "move": lambda paths: edits.move(document, dict.fromkeys(paths, (numbers[0] / 8, -3))),
        }
        self.attempt(lambda: actions[action](self.siblings(numbers)))

    @rule(number=PICK, action=st.sampled_from(["ungroup", "loop", "unroll", "rename", "expand"]))
    def restructure(self, number, action):
        document = self.document
        actions = {
            "ungroup": lambda: grouping.ungroup(document, self.node(number, "group")),
            "loop": lambda: grouping.make_recurrent(document, self.node(number, "group")),
            "unroll": lambda: unroll(document, self.session.trace, self.node(number, "recurrent")),
            "rename": lambda: grouping.rename(
                document, self.node(number), pick(["x", "if", "lengths", "new", "a b"], number)
            ),
            "expand": lambda: expand_backward(document).edit if len(document.nodes) < 60 else None,
        }
        self.attempt(actions[action])

    @rule(number=PICK, value=st.floats(), shape=st.lists(st.integers(0, 3), max_size=3), label=st.text(max_size=4))
    def change_a_source(self, number, value, shape, label):
        def path():
            return self.node(number, "input", "weight", "const")

        self.attempt(lambda: sources.assign(self.document, path(), value))
        self.attempt(lambda: sources.resize(self.document, path(), tuple(shape)))
        self.attempt(lambda: edits.update(self.document, path(), label=label))

    @rule(number=PICK, value=st.integers(-2, 3) | st.booleans() | st.none())
    def configure(self, number, value):
        def make():
            path = self.node(number)
            if layer := layers.layer_of(self.document.nodes[path]):
                return layers.reconfigure(self.document, path, **{pick(layer.settings, number).name: value}).edit
            return edits.configure(
                self.document, path, **{pick(OPS[self.document.nodes[path].op].settings, number).name: value}
            )

        self.attempt(make)

    @rule(number=PICK, preset=st.sampled_from(list(PRESETS)), dtype=st.sampled_from(reading.DTYPES))
    def change_the_header(self, number, preset, dtype):
        def make():
            loss = id_of(pick(sorted(self.document.children()), number))
            return edits.update_header(self.document, loss=loss, optimizer=PRESETS[preset], dtype=dtype)

        self.attempt(make)

    @rule(reset=st.booleans())
    def train(self, reset):
        def make():
            trainer = Trainer(self.document)
            with suppress(WiregradError):
                trainer.step()
            return trainer.snapshot().edit(self.document)

        self.attempt((lambda: sources.reset(self.document)) if reset else make)

    @rule(back=st.booleans())
    def travel(self, back):
        self.session.undo() if back else self.session.redo()

    @invariant()
    def computes_or_says_why(self):
        trace = self.session.trace
        assert all(trace.faults.values())
        assert trace.faults.keys() <= self.session.document.nodes.keys()

    def teardown(self):
        if not hasattr(self, "start"):
            return
        history = self.session.history
        while history.can_redo:
            history.redo()
        end = writing.dumps(self.document)
        reopened = reading.loads(end)
        assert (writing.dumps(reopened), reopened.nodes.keys()) == (end, self.document.nodes.keys())
        while history.can_undo:
            history.undo()
        assert writing.dumps(self.document) == self.start
        while history.can_redo:
            history.redo()
        assert writing.dumps(self.document) == end


Editing.TestCase.settings = settings(SEEDED, max_examples=60, stateful_step_count=25)
TestEditing = Editing.TestCase


class Commanding(Editing):
    """The same edits under the editor's views. Its commands come from its menus, so a new one is tried unasked."""

    def __init__(self, editor, name, tried, graph_openers):
        super().__init__()
        self.editor, self.name, self.tried = editor, name, tried
        self.graph_openers = graph_openers
        """Commands that have replaced the graph. Once is enough for those."""

    @initialize(seed=PICK)
    def open(self, seed):
        assume(seed)  # The very first example is the plainest, with no edit to speak of.
        self.chance = random.Random(f"{self.name} {seed}")
        self.session = self.editor.session
        self.limit = os.environ[limits.PASS_LIMIT_VARIABLE] = "1e-9" if self.name == TOO_LARGE else "8"
        self.session.open(reading.loads(GRAPHS[self.name]))
        self.document = self.session.document
        self.damage()

    @rule()
    def damage(self):
        document, chance = self.document, self.chance

        def make():
            path = self.node(chance.randrange(10**4))
            source = self.node(chance.randrange(10**4), "input", "weight", "const")
            ways = [
                lambda: catalog.connect(document, path, pick(document.nodes[path].inputs, chance.randrange(9)), None),
                lambda: edits.delete(document, [path]),
                lambda: edits.configure(document, path, misspelt=1),
                lambda: edits.configure(document, source, misspelt=1),
                lambda: sources.resize(document, source, chance.choice([(), (0,), (7,), (1, 7, 2)])),
                lambda: sources.assign(document, source, document.nodes[source].value * chance.choice(ODD_NUMBERS)),
            ]
            return chance.choice(ways)()

        self.attempt(make)

    @invariant()
    def is_drawn(self):
        self.editor.frame()

    def teardown(self):
        if not hasattr(self, "document"):
            return
        if not self.session.trace.problems:
            self.attempt(lambda: edits.insert(self.document, "", {"loose": Node("mul")}, (0, 0)))
        self.text = writing.dumps(self.document)
        paths = sorted(self.document.nodes)
        self.restore(set())
        general = {command.title for command in self.editor.commands if command.enabled()}
        self.try_commands(self.siblings([0, 1, 2]), self.graph_openers)
        bodies = [path for path in paths if self.document.nodes[path].traits.has_body]
        for path in (*bodies[:3], self.chance.choice(paths)):
            self.try_commands({path}, general)

    def try_commands(self, selection, skipped):
        """Each on the same graph; and after it those that it enables, such as Undo."""
        self.restore(selection)
        waiting = {command.title: command for command in self.editor.commands if not command.enabled()}
        for command in self.editor.commands:
            if command.title not in skipped and command.enabled():
                self.try_command(command)
                if self.session.document is not self.document or command.title == "The whole course…":
                    self.graph_openers.add(command.title)
                while sequel := next((title for title, other in waiting.items() if other.enabled()), None):
                    self.try_command(waiting.pop(sequel))
                self.restore(selection)

    def try_command(self, command):
        note(f"{command.menu}/{command.title} on {sorted(self.session.selection)}")
        self.tried.add(command.title)
        self.editor.run(command, self.chance.choice)
        self.computes_or_says_why()

    def restore(self, selection):
        session = self.session
        os.environ[limits.PASS_LIMIT_VARIABLE] = self.limit
        if session.document is not self.document or writing.dumps(self.document) != self.text:
            reading.loads(writing.dumps(session.document))
            session.open(reading.loads(self.text))
            self.document = session.document
        if (scope := scope_of(min(selection, default=""))) != session.scope:
            session.enter(scope)
        session.selection = frozenset(selection)


def test_every_command_works_or_refuses_on_a_faulty_graph(tmp_path):
    tried, graph_openers, examples = set(), set(), int(os.environ.get("WIREGRAD_EXAMPLES", 1))
    with unseen_editor(tmp_path) as editor:
        for name in GRAPHS:
            run_state_machine_as_test(
                partial(Commanding, editor, name, tried, graph_openers),
                settings=settings(SEEDED, max_examples=examples, stateful_step_count=6, phases=[Phase.generate]),
            )
        # Only a graph that could once be trained has earlier runs to clear.
        session, commands = editor.session, {command.title: command for command in editor.commands}
        session.open(reading.loads(GRAPHS["xor"]))
        for title in ("Step", "Step", "Reset weights", "Step"):
            editor.run(commands[title], min)
        session.apply(edits.delete(session.document, [min(session.document.nodes)]))
        tried |= {
            "Take the best weights",
            "Hand in…",
        }  # These take a long run or homework, and have tests of their own.
        for title in sorted(commands.keys() - tried):
            assert commands[title].enabled(), f"nothing here enables '{title}', so it is never tried"
            editor.run(commands[title], random.Random(0).choice)
