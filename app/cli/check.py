"""`wiregrad check`: every fault, or else every gradient against finite differences."""

import argparse
from collections.abc import Sequence

from wiregrad.cli import report
from wiregrad.cli.arguments import Commands, on_graph
from wiregrad.engine.lowering.lowered import fault_text
from wiregrad.engine.run.check import check_gradients
from wiregrad.engine.run.trace import Plan, Trace
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError

_MOST_FAULTS_LISTED = 20


def register(commands: Commands) -> None:
    on_graph(commands, "check", "compare every gradient with finite differences", _check)


def _check(document: Document, options: argparse.Namespace) -> None:
    _raise_all(Trace(Plan(document), document).problems)
    findings = list(check_gradients(document))
    rows = [(found.place, found.verdict, f"{found.gradient:.8g}", f"{found.estimate:.8g}") for found in findings]
    print(report.table([("node", "verdict", "gradient", "finite difference"), *rows]))
    cause = "its gradient differs from the finite difference"
    _raise_all([fault_text(found.path, cause) for found in findings if found.verdict == "differs"])


def _raise_all(faults: Sequence[str]) -> None:
    if len(faults) == 1:
        raise WiregradError(faults[0])
    if faults:
        listed, more = faults[:_MOST_FAULTS_LISTED], len(faults) - _MOST_FAULTS_LISTED
        raise WiregradError("\n  ".join([f"{len(faults):,} faults:", *listed, *[f"and {more:,} more"] * (more > 0)]))
