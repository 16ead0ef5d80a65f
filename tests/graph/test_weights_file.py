import json
import os
import shutil
import stat
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import wiregrad
from support.graphs import document, op, trace_of, weight
from support.large import same_numbers, stack, without_initialisers
from wiregrad.engine.authoring import sources
from wiregrad.engine.train.trainer import Trainer
from wiregrad.graph import disk, edits, history, reading, saving, weights_file, writing
from wiregrad.graph.arrays import frozen_array
from wiregrad.graph.document import Edit
from wiregrad.graph.errors import WiregradError


def trained(graph, steps):
    trainer = Trainer(graph)
    for _ in range(steps):
        trainer.step()
    return trainer.snapshot().applied_to(graph)


@pytest.fixture
def graph():
    return stack(1, 720)


@pytest.fixture
def file(graph, tmp_path):
    saving.save(graph, tmp_path / "net.wg.json")
    return tmp_path / "net.wg.json"


def weights_in(folder):
    return sorted(folder.glob("*.safetensors"))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_pair_keeps_every_number_and_trains_on_as_if_it_had_never_been_saved(dtype, tmp_path):
    graph = without_initialisers(stack(1, 720, dtype))
    saving.save(halfway := trained(graph, 2), file := tmp_path / "net.wg.json")
    assert file.stat().st_size < 200_000
    opened = reading.read(file)
    assert same_numbers(opened, halfway)
    assert opened.nodes["d1/W"].value.dtype == dtype
    assert same_numbers(trained(opened, 2), trained(graph, 4))
    opened.apply(sources.reset(opened))
    assert same_numbers(opened, graph)


def test_the_library_reads_our_file_and_we_read_the_librarys(graph, file):
    (weights,) = weights_in(file.parent)
    tensors = load_file(weights)
    np.testing.assert_array_equal(tensors["d1/W"], graph.nodes["d1/W"].value)
    save_file(tensors, weights, metadata={"by": "the library"})
    assert same_numbers(reading.read(file), graph)


def test_a_small_graph_is_one_file_and_takes_its_weights_file_away(file):
    saving.save(stack(1, 600), file)
    assert os.listdir(file.parent) == [file.name]


def test_a_save_replaces_the_weights_only_if_they_have_changed(graph, file):
    (first,) = weights_in(file.parent)
    written = first.stat().st_ino
    graph.apply(Edit({"d1": replace(graph.nodes["d1"], label="Middle")}))
    saving.save(graph, file)
    assert [weights.stat().st_ino for weights in weights_in(file.parent)] == [written]
    saving.save(trained(graph, 1), file)
    assert len(weights_in(file.parent)) == 1
    assert not first.exists()


@pytest.mark.parametrize("name", ["backup.wg.json", "net.wg.json.bak", "net.old", "OLD.JSON"])
def test_a_copy_that_the_user_made_keeps_its_weights(graph, file, name):
    shutil.copy(file, copy := file.with_name(name))
    saving.save(trained(graph, 1), file)
    assert same_numbers(reading.read(copy), graph)
    copy.unlink()
    saving.save(graph := trained(graph, 2), file)
    assert len(weights_in(file.parent)) == 1


def test_a_renamed_graph_opens_and_leaves_nothing_behind(graph, file):
    renamed = file.rename(file.with_name("模型.wg.json"))
    saving.save(reading.read(renamed), renamed)
    assert [weights.name[:3] for weights in weights_in(file.parent)] == ["模型."]
    assert same_numbers(reading.read(renamed), graph)


def test_a_weights_file_that_the_user_named_is_never_removed(graph, file):
    (weights,) = weights_in(file.parent)
    file.write_text(file.read_text().replace(weights.name, "mine.safetensors"))
    mine = weights.rename(weights.with_name("mine.safetensors"))
    assert same_numbers(reading.read(file), graph)
    saving.save(stack(0, 4), file)
    assert mine.exists()


@pytest.mark.parametrize("moment", range(3))
def test_a_kill_between_any_two_changes_to_the_folder_leaves_a_whole_pair(graph, file, moment, monkeypatch):
    newer, frozen, changes = trained(graph, 1), file.parent / "frozen", iter(range(9))

    def interrupted(change):
        def act(path, *rest, **more):
            if next(changes) == moment:
                shutil.copytree(file.parent, frozen, ignore=lambda *_: ["frozen"])
            return change(path, *rest, **more)

        return act

    with monkeypatch.context() as patch:
        patch.setattr(disk, "_rename", interrupted(disk._rename))
        patch.setattr(weights_file, "remove_unused", interrupted(weights_file.remove_unused))
        saving.save(newer, file)
    assert same_numbers(reading.read(frozen / file.name), newer if moment == 2 else graph)


def test_a_save_that_fails_leaves_the_pair_as_it_was(graph, file, monkeypatch):
    before, rename = sorted(os.listdir(file.parent)), disk._rename

    def full(draft, target):
        if target == file:
            raise OSError(28, "No space left on device")
        rename(draft, target)

    monkeypatch.setattr(disk, "_rename", full)
    with pytest.raises(WiregradError, match=r"net.wg.json: cannot be written: No space"):
        saving.save(trained(graph, 1), file)
    assert sorted(os.listdir(file.parent)) == before
    assert same_numbers(reading.read(file), graph)


def test_weights_are_no_more_readable_than_their_graph(graph, file):
    file.chmod(0o600)
    saving.save(trained(graph, 1), file)
    assert [stat.S_IMODE(weights.stat().st_mode) for weights in weights_in(file.parent)] == [0o600]


def flipped(content):
    return content[:-200_000] + bytes([content[-200_000] ^ 4]) + content[-199_999:]


DAMAGE = {
    "is missing": None,
    "is damaged: it is cut short(?!,)": lambda content: content[: len(content) // 2],
    "is damaged: it is cut short, or is not": lambda content: b"version https://git-lfs.github.com/spec/v1\n",
    "is damaged: its header cannot be read": lambda content: content[:8] + b"?" + content[9:],
    "is damaged: it does not hold 'd1/W'": lambda content: content.replace(b"d1/W", b"d1/V", 1),
    "is damaged: the numbers of 'd1/W' are not those": flipped,
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_without_its_weights_a_graph_opens_names_the_file_and_loses_nothing_by_a_save(graph, file, cause):
    (weights,) = weights_in(file.parent)
    content = weights.read_bytes()
    weights.write_bytes(DAMAGE[cause](content)) if DAMAGE[cause] else weights.unlink()
    opened = reading.read(file)
    assert opened.nodes.keys() == graph.nodes.keys()
    assert opened.nodes["d1/W"].value.shape == (720, 720)
    with pytest.raises(WiregradError, match=f"its weights file, {weights.name}, {cause}"):
        wiregrad.run(wiregrad.load(file))
    opened.apply(Edit({"d1/W": replace(opened.nodes["d1/W"], label="Middle")}))
    saving.save(opened, file)
    assert weights.exists() == bool(DAMAGE[cause])
    weights.write_bytes(content)
    assert same_numbers(reading.read(file), graph)


def test_lost_weights_can_be_drawn_again(graph, file):
    saving.save(trained(graph, 1), file)
    weights_in(file.parent)[0].unlink()
    opened = reading.read(file)
    opened.apply(sources.reset(opened))
    assert trace_of(opened).loss == trace_of(graph).loss


def test_saving_mends_a_damaged_file_of_the_same_name(graph, file):
    (weights,) = weights_in(file.parent)
    weights.write_bytes(flipped(weights.read_bytes()))
    saving.save(graph, file)
    assert same_numbers(reading.read(file), graph)


@pytest.mark.parametrize("name", ["../a.safetensors", "/etc/a.safetensors", "C:a.safetensors", "a.npz", 3])
def test_a_graph_cannot_point_outside_its_folder(name):
    value = {"shape": [2], "dtype": "float32", "file": name, "name": "w"}
    with pytest.raises(WiregradError, match=r"node 'L': bad 'value': 'file' must name a .safetensors file in the"):
        document({"L": {"op": "weight", "value": value}})


def test_names_that_overlap_cannot_make_a_small_file_fill_the_memory(tmp_path):
    entry = {"dtype": "F32", "shape": [2000], "data_offsets": [0, 8000]}
    header = json.dumps({"a": entry, "b": entry}).encode()
    (tmp_path / "w.safetensors").write_bytes(len(header).to_bytes(8, "little") + header + bytes(8000))
    value = {"shape": [2000], "dtype": "float32", "file": "w.safetensors"}
    nodes = {name: {"op": "weight", "value": value | {"name": name}} for name in "ab"}
    opened = reading.loads(json.dumps({"wiregrad": 1, "nodes": nodes}), weights_in=tmp_path)
    assert weights_file.trouble(opened).endswith("it is cut short")


def test_a_pipe_gets_everything_in_one_text(graph, tmp_path):
    with (tmp_path / "piped").open("wb") as piped:
        saving.save(graph, Path(f"/dev/fd/{piped.fileno()}"))
    assert os.listdir(tmp_path) == ["piped"]
    assert same_numbers(reading.read(tmp_path / "piped"), graph)


def test_large_arrays_follow_the_graphs_dtype_and_undo_brings_back_every_digit():
    numbers = np.random.default_rng(0).normal(size=2000)
    graph = document({"w": weight(numbers), "b": weight(0.1), "L": op("mul", "w", "b")})
    text, past = writing.dumps(graph), history.History(graph)
    past.apply(edits.update_header(graph, dtype="float32"))
    assert (graph.nodes["w"].value.dtype, graph.nodes["b"].value) == (np.float32, 0.1)
    assert not graph.nodes["w"].value.flags.writeable
    past.undo()
    assert writing.dumps(graph) == text


def test_the_history_drops_its_oldest_steps_by_their_bytes_and_counts_no_shared_array(monkeypatch):
    monkeypatch.setattr(history, "MOST_BYTES", 3_500_000)
    graph = document({"L": weight(np.zeros(125_000))})
    past = history.History(graph)

    def steps_back_after(change):
        for index in range(1, 11):
            past.apply(Edit({"L": replace(graph.nodes["L"], **change(index))}))
        return sum(1 for _ in iter(lambda: past.can_undo and not past.undo(), False))

    assert steps_back_after(lambda index: {"label": str(index)}) == 10
    assert steps_back_after(lambda index: {"value": frozen_array(np.full(125_000, index))}) == 3
    assert graph.nodes["L"].value[0] == 7
