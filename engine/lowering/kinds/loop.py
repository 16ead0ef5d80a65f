"""The recurrent group, and the kinds of node that stand only inside one."""


from wiregrad.engine.ir.settings import Setting
from wiregrad.engine.lowering.context import Context
from wiregrad.engine.lowering.kind import Kind
from wiregrad.engine.lowering.kinds.group import RECORDS, lower_port, named_inputs, named_outputs
from wiregrad.engine.lowering.loops import lower_loop
from wiregrad.engine.lowering.lowered import Slot
from wiregrad.engine.ops import OPS
from wiregrad.engine.ops.control import all_true
from wiregrad.engine.ops.declare import declare
from wiregrad.graph.document import Document
from wiregrad.graph.kinds import Traits
from wiregrad.graph.node import LENGTHS, NEXT, Node, Port


def _lower_until(context: Context, path: str) -> None:
    done = all_true(context.tensor(context.wired(path, OPS["until"])[0]))
    context.lowered.wires[path, 0] = Slot(done, 0, differentiable=False)
    context.define(path, done, context.name(path))


def _inputs(document: Document, path: str) -> dict[Port, str]:
    has_rows = any(node.op == "step" for node in document.children(path).values())
    return named_inputs(document, path) | ({LENGTHS: LENGTHS} if has_rows else {})


_IN_A_LOOP = ("recurrent",)
_RUNNING_SUM = {
    "loop": Node("recurrent", {"x": None, "h": None}),
    "loop/x": Node("step"),
    "loop/h": Node("memory", {NEXT: "sum"}, {"start": 0}),
    "loop/sum": Node("add", {0: "h", 1: "x"}),
    "loop/out-states": Node("output", {0: "sum"}),
}
declare(Kind(
    "recurrent", (),
    settings=(
        Setting("axis", "int", 0, "The axis of the step inputs that is time. Outputs stack along it."),
        Setting("reverse", "bool", False, "Go from the last step to the first."),
        Setting("steps", "int", None, "How many steps to take, if there is no step input.", least=1),
    ),
    lower=lower_loop, inputs=_inputs, outputs=named_outputs, records=RECORDS,
    traits=Traits(has_body=True, repeats=True, names_outputs=True), starter=_RUNNING_SUM,
    category="Structure", title="Recurrent group", symbol="↻", formula="next = body(memory, step), at each time step",
    keywords="loop repeat scan", help="A graph that is run once for each time step. All steps share its weights.",
))
declare(Kind(
    "step", (),
    lower=lower_port, traits=Traits(inside=_IN_A_LOOP, is_port=True), starter={"x": Node("step")},
    category="Structure", title="Step input", symbol="[t]", formula="sequence[t]", keywords="frame sequence",
    help="One frame of a sequence at each step.",
))
declare(Kind(
    "memory", (),
    settings=(Setting("start", "float", None, "The first value, if its port outside is not wired."),),
    lower=lower_port, traits=Traits(inside=_IN_A_LOOP, is_port=True, has_next=True),
    starter={"h": Node("memory", {NEXT: None}, {"start": 0})},
    category="Structure", title="Memory", symbol="t−1", formula="start, then next of the step before",
    keywords="state carry hidden",
    help="Starts as its source, and then holds what was wired to 'next' in the step before.",
))
declare(Kind(
    "until", ("done",),
    lower=_lower_until, traits=Traits(inside=_IN_A_LOOP, is_sink=True),
    category="Structure", title="Until", symbol="■", formula="stop once all of done ≠ 0", keywords="stop break end",
    help="Ends a loop of a fixed count early: the step at which no element of its input is 0 is the last.",
))
