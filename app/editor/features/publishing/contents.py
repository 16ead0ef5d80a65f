"""What goes into a site of the graphs that it shows, and what is kept out."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from wiregrad.engine.authoring.layers import weight_bytes
from wiregrad.engine.data.bundled import BUNDLED, stored_file
from wiregrad.engine.ir.program import Var
from wiregrad.engine.run.footprint import footprint
from wiregrad.engine.run.trace import Plan
from wiregrad.graph import edits, limits
from wiregrad.graph.arrays import frozen_array
from wiregrad.graph.data_paths import data_file
from wiregrad.graph.document import Document, Edit
from wiregrad.graph.errors import WiregradError, quote
from wiregrad.graph.node import OUTPUT_PREFIX, Node, join

_READ_IN_A_BROWSER = (".csv", ".tsv", ".txt", ".data", ".dat", ".jsonl", ".ndjson", ".npz", ".gz")


def own_data(document: Document) -> dict[str, Path]:
    """The user's files, by the node that reads each."""
    sources = {path: node.settings.get("source") for path, node in document.nodes.items() if node.traits.gives_rows}
    return {path: file for path, source in sources.items() if (file := data_file(source, document.folder))}


def why_too_large(document: Document) -> str:
    plan = Plan(document)
    if len(document.nodes) > limits.BROWSER_NODES:
        return f"it has over {limits.BROWSER_NODES:,} nodes"
    if weight_bytes(document.nodes.values()) > limits.BROWSER_BYTES:
        return f"its weights take over {limits.BROWSER_BYTES // 10**6} MB"
    size = footprint(plan.block, plan.lowered.dtype.itemsize).total()
    fits = not plan.refusal and size <= limits.BROWSER_PASS_GIB * 2**30
    return "" if fits else f"one pass takes over {limits.BROWSER_PASS_GIB:g} GiB"


@dataclass
class Contents:
    with_own_data: bool
    files: dict[str, bytes] = field(default_factory=dict)
    report: dict[str, None] = field(default_factory=dict)
    """The sentences that say which data the site holds."""

    def take(self, document: Document) -> tuple[Document, list[str]]:
        """The graph as the site has it, and the files that it reads there."""
        public, needed = document.copy(), []
        for path, file in own_data(document).items():
            if self.with_own_data:
                needed.append(self._add_own(file))
                public.apply(edits.configure(public, path, source=needed[-1]))
            else:
                public.apply(_stand_in(document, path))
                self.report[f"Left out: the rows of {file.name}. Random numbers stand in for them."] = None
        for source in (node.settings.get("source") for node in document.nodes.values() if node.traits.gives_rows):
            if isinstance(source, str) and source in BUNDLED:
                self.report[f"Included: the bundled data set {source}."] = None
                needed += [self._add_bundled(bundled)] if (bundled := stored_file(source)) else []
        return public, needed

    def _add_own(self, file: Path) -> str:
        if not (file.is_file() and file.suffix.lower() in _READ_IN_A_BROWSER):
            raise WiregradError(f"{file}: a page can read tables, texts and .npz files; save the data as one of those")
        if file.stat().st_size > limits.BROWSER_BYTES:
            raise WiregradError(f"{file}: it is over the limit of {limits.BROWSER_BYTES // 10**6} MB for a page")
        # Its own name could say more than was meant, and need not be fit for an address.
        name = f"data/{len(self.files)}{''.join(file.suffixes[-2:] if file.suffix == '.gz' else [file.suffix]).lower()}"
        self.files[name] = file.read_bytes()
        self.report[f"Included: all of {file.name}, with every row and column."] = None
        return name

    def _add_bundled(self, file: Path) -> str:
        self.files["data-credits.txt"] = (file.parent / "CREDITS.txt").read_bytes()
        self.files[name := f"wiregrad/assets/data/{file.name}"] = file.read_bytes()
        return name


def _stand_in(document: Document, path: str) -> Edit:
    """A group with the dataset's outputs. Its path, columns, classes and scaling all go."""
    feed = Plan(document).lowered.datasets.get(path)
    if feed is None:
        raise WiregradError(f"the data of {quote(path)} cannot be read, so its shape is not known; mend that first")

    def like(var: Var) -> Node:
        shape = tuple(map(int, var.shape))
        noise = np.random.default_rng(0).normal(size=shape).round(2)
        return Node("const", value=frozen_array(noise if var is feed.x and var.dtype == "float" else np.zeros(shape)))

    body = {"x": like(feed.x), "y": like(feed.y)} | {OUTPUT_PREFIX + name: Node("output", {0: name}) for name in "xy"}
    shell = Node("group", label="stand-in data", at=document.nodes[path].at)
    return Edit({path: shell, **{join(path, name): node for name, node in body.items()}})
