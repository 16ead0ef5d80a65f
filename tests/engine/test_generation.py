import itertools
from collections import Counter

import numpy as np
import pytest

import wiregrad as wg
from support.data import table, trained
from support.layered import settled, train
from wiregrad.cli import main
from wiregrad.engine.authoring import sources
from wiregrad.engine.train.generation import Choosing, Writer
from wiregrad.engine.train.predictor import Predictor
from wiregrad.graph import writing
from wiregrad.graph.errors import WiregradError

SENTENCE = "the quick brown fox jumps over the lazy dog. "
# What follows a, b and c. After an a, the likeliest token leads to worse ones than the second does.
CHANCES = np.array([[0.1, 0.5, 0.4], [0.35, 0.33, 0.32], [0.05, 0.05, 0.9]])


@pytest.fixture(scope="module")
def parrot(tmp_path_factory):
    """A file that has learned the sentence. Its text is gone."""
    folder = tmp_path_factory.mktemp("parrot")
    text = table(folder, SENTENCE * 40, "text.txt")
    (folder / "parrot.wg.json").write_text(writing.dumps(trained(text, 150, length=11, batch=16)), "utf-8")
    text.unlink()
    return str(folder / "parrot.wg.json")


@pytest.fixture
def bigram(tmp_path):
    data = {"op": "dataset", "source": str(table(tmp_path, "abc" * 50, "text.txt")), "length": 4, "batch": 4}
    graph = settled(
        {
            "data": data,
            "next": {"op": "embedding", "in": ["data.x"], "units": 3},
            "L": {"op": "cross_entropy", "in": ["next", "data.y"]},
        }
    )
    train(graph, 1)
    (weight,) = (path for path, node in graph.nodes.items() if node.traits.trains)
    graph.apply(sources.assign(graph, weight, np.log(CHANCES)))
    return Writer(Predictor(graph))


def test_the_command_prints_the_prompt_and_so_many_more_characters(parrot, capsys):
    assert main(["generate", parrot, "--prompt", "the quick", "--length", "60", "--temperature", "0"]) == 0
    assert capsys.readouterr().out == (SENTENCE * 2)[:69] + "\n"


def test_the_library_writes_what_the_command_does(parrot, capsys):
    main(["generate", parrot, "--prompt", "the", "--length", "40", "--temperature", "5", "--seed", "3"])
    texts = [wg.generate(wg.load(parrot), "the", 40, temperature=5, seed=seed) for seed in (3, 4)]
    assert capsys.readouterr().out == texts[0] + "\n" != texts[1] + "\n"


def test_a_strange_character_is_named_before_anything_is_printed(parrot, capsys):
    assert main(["generate", parrot, "--prompt", "the Ω"]) == 1
    printed = capsys.readouterr()
    assert not printed.out
    assert "'Ω'" in printed.err


@pytest.mark.parametrize("option", ["--temperature=-1", "--top-k=0", "--beams=0", "--length=x"])
def test_a_bad_option_is_named(parrot, option, capsys):
    with pytest.raises(SystemExit):
        main(["generate", parrot, option])
    assert option.split("=")[0] in capsys.readouterr().err.splitlines()[-1]


def test_a_classifier_cannot_write():
    with pytest.raises(WiregradError, match="cannot write"):
        wg.generate(wg.load("iris"), "a", 3)


@pytest.mark.parametrize(
    ("choosing", "expected"),
    [
        (Choosing(), [0.1, 0.5, 0.4]),
        (Choosing(temperature=0.5), np.array([1, 25, 16]) / 42),
        (Choosing(temperature=0), [0, 1, 0]),
        (Choosing(temperature=1e-320), [0, 1, 0]),
        (Choosing(top_k=2), [0, 5 / 9, 4 / 9]),
    ],
)
def test_the_chances_of_the_next_token(bigram, choosing, expected):
    for prompt in ("a", "cba", "cccccbbba"):
        assert bigram.chances(prompt, choosing) == pytest.approx(expected)


def test_tokens_are_drawn_as_often_as_their_chances_say(bigram):
    text = "".join(bigram.write("a", 1500, Choosing(temperature=2)))
    pairs, expected = Counter(itertools.pairwise(text)), np.sqrt(CHANCES[2]) / np.sqrt(CHANCES[2]).sum()
    after_c = np.array([pairs["c", token] for token in "abc"])
    assert after_c / after_c.sum() == pytest.approx(expected, abs=0.04)


def test_beams_find_the_likeliest_text_where_the_best_token_does_not(bigram):
    def chance(text):
        return np.prod([CHANCES["abc".index(a), "abc".index(b)] for a, b in itertools.pairwise(f"a{text}")])

    best = max(map("".join, itertools.product("abc", repeat=4)), key=chance)
    assert "".join(bigram.write("a", 4, Choosing(temperature=0))) == "baba" != best
    assert "".join(bigram.write("a", 4, Choosing(beams=2))) == best


def test_words_are_written_with_spaces_between(tmp_path):
    graph = trained(table(tmp_path, SENTENCE * 60, "text.txt"), 80, length=7, batch=8, tokens="words")
    assert "".join(Writer(Predictor(graph)).write("Over the", 4, Choosing(temperature=0))) == " lazy dog. the"
