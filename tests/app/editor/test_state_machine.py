"""Random sequences of every kind of edit: undo gives the start, and redo and the saved file give the end."""

from contextlib import suppress

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from wiregrad import assets
from wiregrad.editor.session import Session
from wiregrad.engine import catalog, layers, sources
from wiregrad.engine.ops import OPS
from wiregrad.engine.optimizers import PRESETS
from wiregrad.engine.teaching.expand import expand_backward
from wiregrad.engine.training import Trainer
from wiregrad.engine.unroll import unroll
from wiregrad.graph import edits, grouping, reading, writing
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import OPS_WITH_BODY, id_of, scope_of

PICK = st.integers(0, 10**4)


def pick(options, number):
    options = list(options)
    if not options:
        raise WiregradError("nothing to pick")
    return options[number % len(options)]


class Editing(RuleBasedStateMachine):
    @initialize(name=st.sampled_from(["circuit", "xor", "experts", "newton"]))
    def open(self, name):
        self.session = Session()
        self.session.open(reading.read(assets.examples()[name]))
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
        scope = pick(["", *sorted(p for p, node in self.document.nodes.items() if node.op in OPS_WITH_BODY)], place)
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
            return self.node(number, *sources.SOURCE_OPS)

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
        assert trace.faults.keys() <= self.document.nodes.keys()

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


Editing.TestCase.settings = settings(
    max_examples=60,
    stateful_step_count=25,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
TestEditing = Editing.TestCase
