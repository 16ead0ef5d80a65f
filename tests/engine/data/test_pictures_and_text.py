import runpy

import numpy as np
import pytest
from PIL import Image

from support.data import AS_GIVEN, graph_of, loaded, predicted, table, trained
from support.graphs import document, op
from support.pictures import striped_folder, stripes
from wiregrad.engine.authoring import layers
from wiregrad.engine.data import loading, pictures
from wiregrad.engine.data.problems import DataProblem
from wiregrad.engine.export import write_export
from wiregrad.graph import edits, limits
from wiregrad.graph.document import Edit
from wiregrad.graph.errors import WiregradError


@pytest.fixture
def folder(tmp_path):
    return striped_folder(tmp_path / "stripes")


def test_a_network_learns_a_folder_and_names_new_pictures(folder, tmp_path):
    graph = trained(folder, 60, height=16, width=20)
    assert graph.nodes["images/images"].settings["shape"] == [-1, 3, 16, 20]
    (new := tmp_path / "new").mkdir()
    stripes("down", 99, (300, 200)).save(new / "a.jpeg")
    stripes("across", 98, (50, 50), "P").save(new / "b.png")
    answers, _ = predicted(graph, new)
    assert (answers["file"], answers["prediction"]) == (["a.jpeg", "b.png"], ["down", "across"])
    assert predicted(graph, new / "a.jpeg")[0]["prediction"] == ["down"]


def test_stray_damaged_and_huge_files_are_skipped_with_notes(folder, monkeypatch):
    monkeypatch.setattr(limits, "PICTURE_PIXELS", 10_000)
    (folder / "down" / "Thumbs.db").write_bytes(b"x")
    (folder / "down" / "._0.png").write_bytes(b"x")
    (folder / "down" / "cut.png").write_bytes((folder / "down" / "0.png").read_bytes()[:60])
    stripes("down", size=(200, 200)).save(folder / "down" / "huge.png")
    stripes("down").save(folder / "loose.png")
    data = loaded(folder, **AS_GIVEN)
    assert len(data.train_y) == 40
    named = ["'down/._0.png', 'down/Thumbs.db'.", "'loose.png'.", "'down/cut.png'.", "'down/huge.png'."]
    assert [note.partition(": ")[2] for note in data.notes] == named


def pixels(tmp_path, picture, name="p.png", shape=(2, 2), **options):
    picture.save(tmp_path / name, **options)
    return pictures.read_all(tmp_path, [tmp_path / name], shape, [])[0][0]


def test_a_photo_is_turned_upright(tmp_path):
    lying, exif = np.zeros((32, 32), np.uint8), Image.Exif()
    lying[:, :16], exif[0x0112] = 255, 6
    assert (pixels(tmp_path, Image.fromarray(lying), "p.jpg", exif=exif) > 128).tolist() == [
        [True, True],
        [False, False],
    ]


def test_transparency_is_white_and_sixteen_bits_keep_their_shade(tmp_path):
    assert pixels(tmp_path, Image.new("RGBA", (4, 4), (0, 0, 0, 0))).min() == 255
    assert pixels(tmp_path, Image.fromarray(np.full((4, 4), 100 * 257, np.uint16))).tolist() == [[100, 100]] * 2


def test_grey_pictures_have_one_channel_and_folders_for_train_and_test_are_no_classes(tmp_path):
    for part, kind in (("train", "across"), ("train", "down"), ("test", "down")):
        (tmp_path / part / kind).mkdir(parents=True)
        stripes(kind, mode="L").save(tmp_path / part / kind / "0.jpg")
    data = loaded(tmp_path, test=0)
    assert (data.image_shape, data.classes, len(data.train_y)) == ((32, 32), ("across", "down"), 3)


def test_too_many_pixels_are_refused_with_a_size_that_fits(folder, monkeypatch):
    monkeypatch.setattr(limits, "DATA_VALUES", 20_000)
    with pytest.raises(DataProblem, match="40 pictures of 3×32×32 are over the limit") as caught:
        loaded(folder)
    assert loaded(folder, **caught.value.remedies[0].settings).image_shape == (3, 12, 12)


def test_a_load_can_be_cancelled_and_begun_again(folder):
    def cancel_at_once(work):
        loading.cancel(work)
        work.run()

    with loading.started_by(cancel_at_once), pytest.raises(WiregradError, match="loading of stripes was cancelled"):
        loaded(folder)
    loading.forget(loading.begin(graph_of(folder), "data"))
    assert len(loaded(folder).train_y) == 32


def image_arrays(tmp_path):
    images = np.zeros((10, 4, 9), np.uint8)
    images[:, 1:3], images[9, 0, 0], images[0, 0, 0] = np.arange(10)[:, None, None] * 20, 255, 1
    np.savez(file := tmp_path / "i.npz", x=images, y=np.arange(10) % 2)
    return file


def test_image_arrays_share_one_scale_and_keep_their_height_and_width(tmp_path):
    graph = graph_of(image_arrays(tmp_path), shuffle=False)
    data = loading.load(graph, "data")
    assert (len({*data.preprocessing.scale}), data.train_x.std(), data.parts["test"].x.max() < 6) == (
        1,
        pytest.approx(1),
        True,
    )
    graph.apply(Edit(layers.new_layer("as_images", "fold")))
    graph.apply(edits.connect(graph, "fold", "x", "data.x"))
    graph.apply(layers.fit_layers(graph).edit)
    assert graph.nodes["fold/images"].settings["shape"] == [-1, 1, 4, 9]


def test_flips_and_shifts_follow_the_seed_and_leave_the_test_rows_alone(folder):
    plain, varied = (loaded(folder, height=8, width=8, batch=99, **more) for more in ({}, {"flip": True}))
    before, after = (data.batch(3)[0].reshape(-1, 3, 8, 8) for data in (plain, varied))
    mirrored = (after == before[..., ::-1]).all(axis=(1, 2, 3))
    assert (mirrored | (after == before).all(axis=(1, 2, 3))).all()
    assert (after != before).any()
    moved = loaded(folder, height=8, width=8, batch=99, shift=1)
    shifted, padded = moved.batch(3)[0].reshape(before.shape), np.pad(before, [(0, 0), (0, 0), (1, 1), (1, 1)], "edge")
    matches = [(shifted == padded[..., y : y + 8, x : x + 8]).all(axis=(1, 2, 3)) for y in range(3) for x in range(3)]
    assert (np.any(matches, axis=0).all(), matches[4].all()) == (True, False)
    np.testing.assert_array_equal(moved.batch(3)[0], moved.batch(3)[0])
    np.testing.assert_array_equal(moved.parts["test"].x, plain.parts["test"].x)


@pytest.mark.parametrize("target", ["numpy", "torch", "jax"])
def test_an_export_varies_its_pictures_in_the_same_way(folder, tmp_path, target):
    graph = trained(folder, 0, height=6, width=8, flip=True, shift=2)
    write_export(graph, target, tmp_path / "m.py")
    batch = runpy.run_path(str(tmp_path / "m.py"))["batch"](5)["data.x"]
    np.testing.assert_allclose(batch, loading.load(graph, "data").batch(5)[0])


def test_a_text_is_learned_word_by_word(tmp_path):
    file = table(tmp_path, "The cat sat on the mat. A dog isn’t here! " * 40 + "Quux", "story.txt")
    data = loaded(file, tokens="words", vocabulary=12, length=3, **AS_GIVEN)
    assert [data.classes[int(token)] for token in data.train_x[3]] == ["isn't", "here", "!"]
    assert (len(data.classes), data.notes) == (12, ("Beyond the vocabulary, (other) stands for 1 word.",))
    graph = trained(file, 150, tokens="words", length=5)
    assert predicted(graph, table(tmp_path, "Look! The cat sat on THE", "new.txt"))[0]["prediction"] == ["mat"]
    with pytest.raises(DataProblem, match="row 2: it takes 5 words"):
        predicted(graph, table(tmp_path, "id,text\n1,the cat\n", "new.csv"))


def test_a_picture_that_changes_in_place_or_comes_deep_down_is_read(tmp_path):
    folder = striped_folder(tmp_path / "all" / "train", 3)
    graph = document({"d": op("dataset", source=str(folder.parent), test=0, standardize=False)}, loss=None)
    first = loading.load(graph, "d").x
    (folder / "down" / "notes.txt").touch()
    assert loading.load(graph, "d").x is first
    Image.new("RGB", (9, 9), "white").save(folder / "down" / "0.png")
    assert [(rows == 255).all(axis=1).sum() for rows in (first, loading.load(graph, "d").train_x)] == [0, 1]
    Image.new("RGB", (9, 9), "black").save(folder / "down" / "new.png")
    assert len(loading.load(graph, "d").train_x) == 7
