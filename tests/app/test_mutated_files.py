"""Graph files with a random part replaced give a result or one clear message, never a traceback."""

import copy
import json
import random
from pathlib import Path

import pytest

from wiregrad.cli import main

ORIGINALS = [
    json.loads(path.read_text("utf-8"))["graph"]
    for path in sorted(Path(__file__).parents[1].glob("cases/[csn]*/*.json"))
    if "diamonds" not in path.name
]
ODD = [
    None,
    True,
    0,
    -1,
    2,
    0.5,
    1e308,
    10**30,
    "",
    "nan",
    "x",
    "a.b",
    "é\n",
    [],
    [[]],
    [0],
    [-1, 9],
    [None],
    {},
    {"op": "port"},
]
OPS = [
    "if",
    "pack",
    "unpack",
    "group",
    "recurrent",
    "memory",
    "step",
    "until",
    "output",
    "backward",
    "dataset",
    "note",
    "take",
]
COMMANDS = [["run", "--json"], ["train", "--steps", "2"], ["explain"], ["render", "-o", "out.svg"]]
COMMANDS += [["export", "-o", "out.py", "--to", target] for target in ("numpy", "torch", "jax")]


def places(part):
    for key in part if isinstance(part, dict) else range(min(len(part), 3)) if isinstance(part, list) else ():
        yield part, key
        if key != "value":
            yield from places(part[key])


def mutated(seed):
    chance = random.Random(seed)
    graph = copy.deepcopy(chance.choice(ORIGINALS))
    everywhere = list(places(graph))
    holder, key = chance.choice(everywhere)
    alike = [part[other] for part, other in everywhere if type(part[other]) is type(holder[key])]
    kind = chance.randrange(5)
    if kind == 0:
        del holder[key]
    elif kind == 1 and isinstance(holder, dict):
        holder[chance.choice(["axis", "steps", "in", "body", "out", "next", "start", "layer", "state"])] = (
            chance.choice(ODD)
        )
    else:
        holder[key] = copy.deepcopy(chance.choice(ODD if kind == 2 else OPS if key == "op" else alike))
    return graph


@pytest.mark.parametrize("batch", range(8))
def test_mutations(batch, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    statuses = set()
    for seed in range(batch * 50, batch * 50 + 50):
        Path("case.wg.json").write_text(json.dumps(mutated(seed)))
        for command in COMMANDS:
            status, message = main([*command, "case.wg.json"]), capsys.readouterr().err
            statuses.add(status)
            assert (status, "case.wg.json" in message) in ((0, False), (1, True)), (seed, command)
            if status:
                break
    assert statuses == {0, 1}
