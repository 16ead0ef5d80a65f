"""Keeps a document's values and gradients current while it is edited, doing no more than each edit needs."""

from wiregrad.engine.run.trace import Plan, Trace
from wiregrad.graph import limits
from wiregrad.graph.document import Document


class Evaluator:
    def __init__(self) -> None:
        self._plan: tuple[object, Plan] | None = None
        self._trace: tuple[object, Trace] | None = None

    def plan(self, document: Document) -> Plan:
        structure = (document, document.structure_version, limits.chosen())
        if self._plan is None or self._plan[0] != structure:
            self._plan = structure, Plan(document)
        return self._plan[1]

    def evaluate(self, document: Document) -> Trace:
        plan = self.plan(document)
        values = (plan, document.value_version)
        if self._trace is None or self._trace[0] != values:
            self._trace = values, Trace(plan, document)
        return self._trace[1]
