"""Results as the command line prints them: JSON for scripts, tables for people."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from wiregrad.api import top_sources
from wiregrad.engine.authoring.catalog import text_of
from wiregrad.engine.data.parts import PARTS
from wiregrad.engine.ir.shapes import shape_text
from wiregrad.engine.run.norms import norm
from wiregrad.engine.run.profile import Timing
from wiregrad.engine.run.trace import Trace
from wiregrad.engine.train.measures import MEASURES
from wiregrad.graph.document import Document
from wiregrad.graph.node import node_of
from wiregrad.graph.values import to_lists


def as_json(value: Any) -> Any:
    if isinstance(value, tuple):
        return {"tuple": [as_json(member) for member in value]}
    return None if value is None else to_lists(value)


def run_json(document: Document, trace: Trace, timings: Sequence[Timing] | None) -> str:
    nodes = {}
    for source in top_sources(document, trace):
        reading = trace.node(source)
        nodes[source] = {"state": reading.state, "value": as_json(reading.value), "grad": as_json(reading.grad)}
    wires = [
        {"from": source, "to": name, "port": port, "grad": as_json(trace.wire(name, port).grad)}
        for name in document.schedule()
        for port, source in document.nodes[name].wires()
    ]
    result = {"loss": as_json(trace.loss), "nodes": nodes, "wires": wires}
    if timings is not None:
        result["profile"] = {t.path: {"forward": t.forward, "backward": t.backward, "calls": t.calls} for t in timings}
    return json.dumps(result, allow_nan=False)


def run_table(document: Document, trace: Trace, timings: Sequence[Timing] | None) -> str:
    rows = [("node", "op", "value", "gradient")]
    for source in top_sources(document, trace):
        reading = trace.node(source)
        node = document.nodes[node_of(source)]
        text = text_of(node, reading.value)
        value = reading.state if reading.value is None else summary(reading.value) if text is None else repr(text)
        grad = str(reading.flow) if reading.grad is None else summary(reading.grad)
        rows.append((source, repr(node.op)[1:-1], value, grad))
    lines = [table(rows), "", "no loss" if trace.loss is None else f"loss = {trace.loss:.10g}"]
    if first := trace.first_non_finite:
        lines.append(f"node '{first.path}': {first.message}")
    if timings is not None:
        times = [(t.path, f"{t.forward * 1e3:.3f}", f"{t.backward * 1e3:.3f}", str(t.calls)) for t in timings]
        lines += ["", table([("node", "forward ms", "backward ms", "calls"), *times])]
    return "\n".join(lines)


def metrics_table(metrics: Mapping[str, float]) -> str:
    parts = [part for part in PARTS if f"{part}_loss" in metrics]
    rows = [
        [measure.title, *(measure.spelled(metrics[key]) if key in metrics else "" for key in keys)]
        for name, measure in MEASURES.items()
        if metrics.keys() & (keys := [f"{part}_{name}" for part in parts])
    ]
    return table([["", *parts], *rows])


def summary(value: Any) -> str:
    if isinstance(value, tuple):
        return f"({'; '.join(map(summary, value))})"
    if value.ndim == 0:
        return f"{float(value):.6g}"
    return f"{shape_text(value.shape)}, norm {norm(value):.6g}"


def table(rows: Iterable[Sequence[str]]) -> str:
    lines = list(rows)
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
