"""These files use every feature of format version 1. They never change, and every release must open them whole."""

import json
import shutil
from pathlib import Path

import pytest

import wiregrad

FILE = Path(__file__).with_name("version1.wg.json")


def test_it_computes_and_trains_as_when_it_was_saved():
    graph = wiregrad.load(FILE)
    assert wiregrad.run(graph).loss == pytest.approx(142.63255068613307, rel=1e-9)
    assert wiregrad.train(graph, 3).losses == pytest.approx(
        [140.82064231891317, 138.49082384336722, 144.5576384828342], rel=1e-7
    )


def test_saving_it_again_loses_nothing(tmp_path):
    for file in (FILE, FILE.with_name("version1.csv")):
        shutil.copy(file, tmp_path)
    wiregrad.save(wiregrad.load(tmp_path / FILE.name), tmp_path / "again.wg.json")
    assert json.loads((tmp_path / "again.wg.json").read_bytes()) == json.loads(FILE.read_bytes())


def test_a_pair_opens_whole_and_trains_on():
    result = wiregrad.train(wiregrad.load(FILE.with_name("version1_pair.wg.json")), 2)
    assert result.losses == pytest.approx([1.1042391, 1.1006857], rel=1e-5)
