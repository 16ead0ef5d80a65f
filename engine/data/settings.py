"""The settings of a dataset node."""

from wiregrad.engine.data.options import CHOICES
from wiregrad.engine.ir.settings import Setting

FITTED = "fitted"
"""The setting in which training keeps the preprocessing and class names that the weights were learned with."""

BATCHING = (
    Setting("batch", "int", 32, "How many rows one training step sees.", least=1),
    Setting("test", "float", 0.2, "The share of the rows that is kept out of training, to test on.", least=0, below=1),
    Setting("seed", "int", 0, "The same seed gives the same split and the same batches.", least=0),
    Setting("shuffle", "bool", True, "Mix the rows. Otherwise they keep their order, and the last are the test rows."),
    Setting("standardize", "bool", True, "Shift and scale each feature to mean 0 and spread 1 over the training rows."),
)
PROBLEMS = Setting("problems", "choice", "refuse", "What to do about empty or bad cells.", ("refuse", "drop", "fill"))
COLUMNS = (
    Setting("target", "text", None, "The column to predict; the last if not set."),
    Setting("features", "names", None, "The columns to predict from; all others if not set."),
    Setting("as_text", "names", (), "Columns whose cells are names of classes, even if they look like numbers."),
    Setting(
        "task",
        "choice",
        "auto",
        "Whether a numeric target names classes or is a quantity.",
        ("auto", "classes", "number"),
    ),
    PROBLEMS,
)
_READING_HELP = {
    "header": "Whether the first row names the columns.",
    "decimal": "The decimal mark: 1.5 or 1,5.",
    "separator": "What stands between cells.",
    "ragged": "What to do about rows with too few or too many cells.",
    "totals": "What to do about closing rows that start with a word such as Total.",
    "repeated": "What to do about columns of the same name.",
}
READING = (
    *(Setting(name, "choice", choices[0], _READING_HELP[name], choices) for name, choices in CHOICES.items()),
    Setting("sheet", "text", None, "The sheet of a workbook."),
)
FORMAT = Setting(
    "format",
    "choice",
    "auto",
    "How to read a .txt file; auto means text, unless a target is set.",
    ("auto", "table", "text"),
)
ROWS = Setting("rows", "int", 1000, "How many rows to generate.", least=2, below=1_000_001)
NOISE = Setting("noise", "float", 0.1, "How far generated points scatter.", least=0, below=100)
LENGTH = Setting("length", "int", 8, "How many tokens or characters a sequence has.", least=1, below=10_001)

SOURCE = Setting("source", "text", "moons", "A bundled name, or a path relative to the graph file.", required=True)
SETTINGS = (SOURCE, *BATCHING, *COLUMNS, *READING, FORMAT, ROWS, NOISE, LENGTH)
