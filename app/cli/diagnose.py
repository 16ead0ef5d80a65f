"""`wiregrad diagnose`: what will keep a graph from learning."""

import argparse
import json
import textwrap

from wiregrad.cli.arguments import Commands, on_graph
from wiregrad.engine.train.diagnosis import Examination, Finding, diagnose
from wiregrad.engine.train.scores import Scorer
from wiregrad.graph.document import Document

_SCORED_ROWS = 1000


def register(commands: Commands) -> None:
    parser = on_graph(commands, "diagnose", "say what will keep the graph from learning", _diagnose)
    parser.add_argument("--json", action="store_true", help="print the findings as JSON")


def _diagnose(document: Document, options: argparse.Namespace) -> None:
    examination = Examination(document)
    is_scored = examination.lowered.datasets and document.header.step
    findings = diagnose(examination, Scorer(document, examination.lowered).scores(_SCORED_ROWS) if is_scored else None)
    warnings = examination.trace.warnings.items()
    findings += [Finding("suspicious", (path,), f"node '{path}': {warning}") for path, warning in warnings]
    if first := examination.trace.first_non_finite:
        findings.append(Finding("not_finite", (first.path,), f"node '{first.path}': {first.message}"))
    if options.json:
        print(json.dumps({"findings": [{"kind": f.kind, "nodes": f.nodes, "text": f.sentence} for f in findings]}))
        return
    for finding in findings:
        print(textwrap.fill(f"{finding.kind}: {finding.sentence}", 100, subsequent_indent="  "))
    if not findings:
        print("Nothing was found that would keep it from learning.")
