"""The figures that users see, against sums that can be done by hand."""

import math

import numpy as np
import pytest
import torch

from support.data import table, trained
from support.graphs import document, op, weight
from support.networks import mlp, noisy_table
from wiregrad.api import opened
from wiregrad.engine.train.importance import importance
from wiregrad.engine.train.measures import Answers, lead
from wiregrad.engine.train.report_card import ReportCard
from wiregrad.engine.train.runs.training import Training
from wiregrad.engine.train.scores import Scorer
from wiregrad.graph import edits


def card_of(graph, part="test"):
    scorer = Scorer(graph)
    return ReportCard.of(scorer, part, scorer.score(part)), scorer.dataset


def test_the_figures_of_a_quantity():
    figures = Answers.of("number", np.array([2.0, 2, 3, 8]), np.array([1.0, 2, 3, 6])).figures
    assert figures == pytest.approx({"rmse": math.sqrt(5 / 4), "mae": 3 / 4, "r2": 1 - 5 / 14})


@pytest.mark.parametrize("kind", ["binary", "classes"])
def test_the_figures_of_two_classes_and_their_curve_with_a_tie(kind):
    margins, truths = np.array([3.0, 1, 1, -1, -2, -3]), np.array([1, 1, 0, 1, 0, 0]) * 1.0
    answers = Answers.of(kind, margins if kind == "binary" else np.column_stack([5 - margins, 5 + 0 * margins]), truths)
    wanted = dict.fromkeys(["accuracy", "balanced_accuracy", "precision", "recall"], 2 / 3) | {"auc": 7.5 / 9}
    assert answers.figures == pytest.approx(wanted)
    assert (answers.roc.false.tolist(), answers.roc.true.tolist()) == ([0, 0, 1, 1, 2, 3], [0, 1, 2, 3, 3, 3])
    assert answers.roc.thresholds[2] == pytest.approx(1 / (1 + math.exp(-1)))


def test_a_model_that_ignores_the_rare_classes_has_a_low_balanced_accuracy():
    figures = Answers.of("classes", np.eye(3)[[0] * 9 + [1]], np.array([0] * 7 + [2, 1, 1])).figures
    assert figures == pytest.approx(
        {"accuracy": 0.8, "balanced_accuracy": 0.5, "precision": (7 / 9 + 1) / 3, "recall": 0.5}
    )


def test_perplexity_leaves_padding_out():
    logits = np.log(np.array([[[0.5, 0.25, 0.25]] * 3]))
    assert Answers.of("classes", logits, np.array([[0, 1, 2]]), padding=2).figures["perplexity"] == pytest.approx(
        8**0.5
    )


@pytest.mark.parametrize(
    ("only_one", "only_other", "ahead"), [(4, 0, 0), (5, 0, 1), (30, 20, 0), (20, 40, -1), (0, 0, 0)]
)
def test_models_are_told_apart_by_the_rows_on_which_they_differ(only_one, only_other, ahead):
    def with_right(rows):
        return Answers.of("binary", np.where(rows, 1.0, -1), np.ones(100))

    rows = np.arange(100)
    assert lead(with_right(rows >= only_other), with_right(rows < 100 - only_one)) == ahead


def test_the_baselines_of_a_quantity_are_the_training_mean_and_ridge_regression(tmp_path):
    card, data = card_of(mlp(noisy_table(tmp_path)))
    x, y, _ = data.parts["test"]
    design = np.column_stack([data.train_x, np.ones(len(data.train_y))])

    def fitted(penalty, rows):
        own, targets = design[rows], data.train_y[rows]
        return np.linalg.solve(own.T @ own + penalty * np.diag([1] * 8 + [0]), own.T @ targets)

    def left_out_error(penalty):
        rows = np.arange(len(design))
        return sum((design[row] @ fitted(penalty, rows != row) - data.train_y[row]) ** 2 for row in rows)

    slopes = fitted(min(np.logspace(-4, 4, 17), key=left_out_error), slice(None))[:-1]
    assert card.models["a linear model"].guesses == pytest.approx(x @ slopes + data.train_y.mean())
    assert card.models["the mean"].figures["mae"] == pytest.approx(np.abs(y - data.train_y.mean()).mean())
    assert card.table[0] == ["24 test rows", "Network", "Linear model", "Mean"]
    assert card.verdict == "The network is worse than a linear model in RMSE, on 24 test rows."


def test_the_linear_baseline_of_classes_is_logistic_regression_at_its_optimum():
    card, data = card_of(opened("iris"))
    linear = torch.nn.Linear(4, 3).double()
    optimizer = torch.optim.LBFGS(linear.parameters(), max_iter=300, line_search_fn="strong_wolfe")

    def loss():
        optimizer.zero_grad()
        scores, y = linear(torch.tensor(data.train_x)), torch.tensor(data.train_y).long()
        (
            total := torch.nn.functional.cross_entropy(scores, y, reduction="sum") + linear.weight.square().sum() / 2
        ).backward()
        return total

    optimizer.step(loss)
    x, y, _ = data.parts["test"]
    theirs = Answers.of("classes", linear(torch.tensor(x)).detach().numpy(), y)
    assert card.models["a linear model"].surprises == pytest.approx(theirs.surprises, abs=2e-3)
    assert card.models["the commonest class"].figures["accuracy"] == pytest.approx(1 / 3)


def test_few_test_rows_are_said_to_be_too_few():
    card, _ = card_of(trained("iris", steps=300))
    assert card.verdict == "30 test rows are too few to tell the network from a linear model by accuracy."


def test_a_forecast_is_held_to_the_same_as_last_time(tmp_path):
    series = table(tmp_path, "day,level\n" + "".join(f"{n},{1.5 * n}\n" for n in range(100)))
    card, _ = card_of(trained(series, steps=0, time="day", window=5, horizon=2))
    assert card.models["same as last time"].figures["mae"] == pytest.approx(3)


def test_a_text_is_held_to_counts_of_tokens_and_of_pairs(tmp_path):
    card, _ = card_of(trained(table(tmp_path, "abcd" * 500, "t.txt"), steps=0))
    perplexities = {title: answers.figures["perplexity"] for title, answers in card.models.items()}
    assert (perplexities["token counts"], perplexities["pair counts"]) == pytest.approx((4, 1), abs=0.01)


def test_the_columns_that_make_the_target_matter_most_and_categories_count_as_one(tmp_path):
    lines = noisy_table(tmp_path, rows=600).read_text().splitlines()
    file = table(
        tmp_path,
        "\n".join(f"{['colour', 'red', 'blue', 'tan'][n and 1 + n % 3]},{line}" for n, line in enumerate(lines)),
    )
    training = Training(graph := mlp(file, units=4, batch=32))
    for _ in range(400):
        training.step()
    rises = importance(Scorer(training.snapshot().applied_to(graph)), 1000)
    # Shuffling a column whose slope is k adds 2k² to the squared miss.
    assert ([*rises][:2], sorted(rises)) == (["a", "b"], ["a", "b", "c", "colour", *"defgh"])
    assert (rises["a"], rises["b"]) == pytest.approx((8, 2), rel=0.35)
    assert max([*rises.values()][2:]) < 0.2


def test_batches_are_scored_together_only_where_that_changes_nothing(tmp_path):
    graph = mlp(noisy_table(tmp_path, rows=121))
    scorer = Scorer(graph)
    together, scorer.rows_at_once = (scorer.rows_at_once, scorer.score("train").loss), 8
    assert together == (512, pytest.approx(scorer.score("train").loss))
    centred = {"op": "softmax", "in": ["h"], "axis": 0}
    assert Scorer(mlp(noisy_table(tmp_path, rows=121), between=centred)).rows_at_once == 8
    graph.apply(edits.update_header(graph, loss="flat.y"))
    assert Scorer(graph).rows_at_once == 8


@pytest.mark.parametrize(("rows", "expected"), [(1, 512), (4, 4)])
def test_batches_of_one_size_are_scored_together_unless_the_graph_needs_that_size(rows, expected, tmp_path):
    (file := tmp_path / "t.csv").write_text("a,y\n" + "".join(f"{n % 7}.5,{n % 3}.5\n" for n in range(40)))
    nodes = {"d": op("dataset", source=str(file), batch=4, test=0), "w": weight([[2]] * rows)}
    nodes |= {"p": op("mul", "d.x", "w"), "flat": op("sum", "p", axis=1), "L": op("mse", "flat", "d.y")}
    assert Scorer(document(nodes)).rows_at_once == expected
