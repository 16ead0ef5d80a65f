"""The settings of a dataset node."""

from wiregrad.engine.data.options import CHOICES
from wiregrad.engine.ir.settings import Setting

FITTED = "fitted"
"""The setting in which training keeps the preprocessing and class names that the weights were learned with."""

BATCHING = (
    Setting("batch", "int", 32, "How many rows one training step sees.", least=1),
    Setting("test", "float", 0.2, "The share of the rows that is kept out of training, to test on.", least=0, below=1),
    Setting("validation", "float", 0.0, "The share that says when to stop, and which run is best.", least=0, below=1),
    Setting("fold", "int", 0, "Each takes other rows to validate on, and the same to test on.", least=0, below=1000),
    Setting("seed", "int", 0, "The same seed gives the same split and the same batches.", least=0),
    Setting("shuffle", "bool", True, "Mix the rows. Otherwise they keep their order, and the last are the test rows."),
    Setting("standardize", "bool", True, "Shift and scale each feature to mean 0 and spread 1 over the training rows."),
)
LEAVE_OUT = Setting("leave_out", "ints", None, "Rows that are not to be used, by their numbers in the source.", least=1)
PROBLEMS = Setting(
    "problems",
    "choice",
    "auto",
    "What to do about gaps and stray words. With auto, gaps are filled in and a stray word stops the load.",
    ("auto", "refuse", "drop", "fill"),
)
CASE = Setting(
    "case",
    "choice",
    "auto",
    "Whether short codes such as Aa and AA are one category; auto asks.",
    ("auto", "keep", "merge"),
)
COLUMNS = (
    Setting("target", "text", None, "The column to predict; the last if not set."),
    Setting("features", "names", None, "The columns to predict from; if not set, all but ids and empty ones."),
    Setting("as_text", "names", (), "Columns whose cells are names of classes, even if they look like numbers."),
    Setting("as_number", "names", (), "Columns that are quantities, even if they look like codes or text."),
    Setting("na_is_name", "names", (), "Columns of text in which NA and its like are categories."),
    Setting("na_is_gap", "names", (), "Columns of short codes in which NA is a gap."),
    Setting(
        "task",
        "choice",
        "auto",
        "Whether a numeric target names classes or is a quantity.",
        ("auto", "classes", "number"),
    ),
    PROBLEMS,
    CASE,
)
TIME = Setting("time", "text", None, "The column that orders the rows. The latest are the test rows.")
GROUPS = Setting("groups", "text", None, "A column whose rows belong together, so that none is split from its group.")
WINDOW = Setting("window", "int", None, "How many rows of a series predict a later one.", least=1, below=10_001)
HORIZON = Setting("horizon", "int", 1, "How many rows after its window that one comes.", least=1, below=10_001)
_READING_HELP = {
    "header": "Whether the first row names the columns.",
    "decimal": "The decimal mark: 1.5 or 1,5.",
    "dates": "What 03/04/2025 begins with, if no other date shows that.",
    "quotes": "Whether a quotation mark may join several lines into one cell, or is plain text.",
    "separator": "What stands between cells.",
    "ragged": "What to do about rows with too few or too many cells.",
    "totals": "What to do about closing rows that start with a word such as Total.",
    "repeated": "What to do about columns of the same name.",
}
ENCODING = Setting("encoding", "text", None, "Such as cp1251 or cp932; if not set, UTF-8, UTF-16 or Windows-1252.")
READING = (
    ENCODING,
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
LENGTH = Setting("length", "int", 8, "How many tokens a sequence has.", least=1, below=10_001)
TOKENS = (
    Setting("tokens", "choice", "characters", "What a text is cut into.", ("characters", "words")),
    Setting("vocabulary", "int", 2000, "How many words are told apart, at most.", least=2, below=100_001),
)
PICTURES = (
    Setting("height", "int", 32, "Pictures are scaled and cut to this many pixels.", least=1, below=4097),
    Setting("width", "int", 32, "And to this many across.", least=1, below=4097),
    Setting("colour", "choice", "auto", "With auto, pictures are grey if all of them are.", ("auto", "grey", "colour")),
)
VARIATION = (
    Setting("flip", "bool", False, "Mirror half of the training pictures, anew in each step."),
    Setting("shift", "int", 0, "Move each training picture by up to this many pixels.", least=0, below=4097),
)

SOURCE = Setting("source", "text", "moons", "A bundled name, or a path from the graph file.", required=True)
SETTINGS: tuple[Setting, ...] = (SOURCE, *BATCHING, LEAVE_OUT, *COLUMNS, TIME, GROUPS, WINDOW, HORIZON)
SETTINGS += (*READING, FORMAT, *TOKENS, *PICTURES, *VARIATION, ROWS, NOISE, LENGTH)
