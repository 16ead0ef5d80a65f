"""A dataset node on a file, and a network that is built for it, trained and asked."""

import csv
import io

from support.graphs import document
from wiregrad.engine.authoring.starter import starter_network
from wiregrad.engine.data.loading import load
from wiregrad.engine.train.predictions import predict_file
from wiregrad.engine.train.trainer import Trainer
from wiregrad.graph import reading, writing

AS_GIVEN = {"shuffle": False, "standardize": False, "test": 0}


def graph_of(file, **settings):
    return document({"data": {"op": "dataset", "source": str(file), **settings}}, None)


def loaded(file, **settings):
    return load(graph_of(file, **settings), "data")


def table(folder, text, name="t.csv"):
    (folder / name).write_text(text, "utf-8")
    return folder / name


def trained(file, steps=200, **settings):
    """As it is when it has been saved and opened again."""
    graph = graph_of(file, **settings)
    graph.apply(starter_network(graph, "data", load(graph, "data")))
    trainer = Trainer(graph)
    for _ in range(steps):
        trainer.step()
    return reading.loads(writing.dumps(trainer.snapshot().applied_to(graph)))


def predicted(graph, file, **options):
    """The columns of the table that would be written, and the notes."""
    predictions = predict_file(graph, file, options)
    head, *rows = csv.reader(io.StringIO(predictions.as_csv()))
    return dict(zip(head, map(list, zip(*rows, strict=True)), strict=True)), " ".join(predictions.notes)
