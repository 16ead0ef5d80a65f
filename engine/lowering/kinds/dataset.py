"""A dataset's x and y are parameters of the program, with room for any number of rows."""

from wiregrad.engine.data.settings import FITTED, SETTINGS
from wiregrad.engine.ir.program import Var
from wiregrad.engine.ir.shapes import Free
from wiregrad.engine.lowering.context import Context
from wiregrad.engine.lowering.kind import Kind
from wiregrad.engine.lowering.lowered import DataFeed
from wiregrad.engine.ops.declare import declare
from wiregrad.engine.ops.logic import identity
from wiregrad.graph.kinds import Traits
from wiregrad.graph.node import scope_of


def lower_dataset(context: Context, path: str, **settings: object) -> None:
    context.wired(path, DATASET)
    dataset = context.data(context.document, path)
    batch = dataset.batch(0)
    rows = Free(len(batch[0]))
    x = Var((rows, *batch[0].shape[1:]), constant=True, dtype="int" if dataset.is_sequence else "float")
    y = Var((rows, *batch[1].shape[1:]), constant=True, dtype="int" if dataset.classes else "float")
    feed = context.lowered.datasets.setdefault(path, DataFeed(dataset, x, y))
    context.lowered.given_meanings[feed.x] = "batch", "time" if dataset.is_sequence else "feature"
    context.lowered.given_meanings[feed.y] = ("batch", "time") if dataset.is_sequence else ("batch",)
    for name, var in (("x", feed.x), ("y", feed.y)):
        # Within a body it needs a step of its own, to have a value at each time step.
        shown = identity(var) if scope_of(path) else var
        shown.constant = True
        context.define(f"{path}.{name}", shown, f"{context.name(path)}_{name}")


DATASET = Kind(
    "dataset", (), settings=SETTINGS, records=(FITTED,),
    lower=lower_dataset, outputs=lambda document, path, found: ("x", "y"),
    traits=Traits(gives_rows=True, is_constant=True, names_outputs=True),
    category="Data", title="Dataset", symbol="▦", formula="x, y = one batch of rows", keywords="dataset data",
    help="Rows to learn from, a batch at a time: x holds their features and y their targets.",
)
declare(DATASET)
