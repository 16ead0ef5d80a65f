import importlib.util
import time

from wiregrad import assets
from wiregrad.editor.core.session import Session
from wiregrad.editor.features.code.listing import COLOURS, MOST_COLUMNS, Listing
from wiregrad.editor.features.code.live_export import Follower, Verifier
from wiregrad.engine.export import Export, export
from wiregrad.graph import edits, reading


def opened(name):
    session = Session()
    session.open(reading.read(assets.examples()[name]))
    return session


def caught_up(follower):
    while follower.update():
        time.sleep(0.01)
    return follower.listing


def test_each_colour_keeps_its_columns():
    source = '"""One\nif two"""\nif f(x1, "#") > 1e-3:  # or not\n' + "7" * 5000
    listing = Listing(Export(source, {}, {}))
    assert listing.inks(1) == [(COLOURS["string"], 'if two"""')]
    inks = dict(listing.inks(2))
    assert {kind: inks[colour] for kind, colour in COLOURS.items()} == {
        "keyword": "if",
        "call": "   f",
        "plain": "    (x1,    ) >     :",
        "string": '         "#"',
        "number": "                1e-3",
        "comment": "                       # or not",
    }
    assert max(len(text) for _, text in listing.inks(3)) == MOST_COLUMNS


def test_a_group_has_the_lines_of_its_contents_and_no_others():
    listing = Listing(export(opened("digits_cnn").document, "numpy"))
    owners = {listing.node_at[row] for row in listing.rows_of({"conv"})}
    assert {owner.partition("/")[0] for owner in owners} == {"conv"}
    assert len(owners) > 1


def test_a_new_label_is_exported_but_a_move_is_not():
    session = opened("circuit")
    follower = Follower(session)
    first = caught_up(follower)
    session.apply(edits.update(session.document, "q", at=(5.0, 5.0)))
    assert caught_up(follower) is first
    session.apply(edits.update(session.document, "q", label="total"))
    assert "    total = x + y" in caught_up(follower).lines


def test_verifying_says_that_a_framework_is_missing(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    verifier = Verifier(opened("circuit"))
    verifier.start("jax")
    while verifier.is_running("jax"):
        time.sleep(0.01)
    assert "JAX is not installed" in verifier.report("jax")[0]
    assert verifier.report("numpy") is None
