"""The editor's features, each a folder of `features/` whose view has a function `install(bench)`.

They are installed in this order, which is also that of their commands, pages and tabs. One may import only those before
it: `dev.py` gives this list to import-linter.
"""

FEATURES = (
    "exporting",
    "inspector",
    "editing",
    "loops",
    "palette",
    "training",
    "scores",
    "runs",
    "health",
    "neurons",
    "log",
    "profile",
    "model",
    "data",
    "generate",
    "finding",
    "stepping",
    "hall",
    "formula",
    "forward",
    "nudge",
    "viewer",
    "lessons",
    "homework",
    "publishing",
    "code",
)
