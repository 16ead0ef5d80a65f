from support.canvas import Canvas
from support.structures import group
from wiregrad.editor.core.commands import Command
from wiregrad.editor.features.finding import matches


def test_commands_match_by_title_menu_or_key_and_idle_ones_come_last():
    offered = [
        Command("Edit", "Delete", ("Delete",), print, lambda: False),
        Command("Edit", "Undelete", (), print),
        Command("View", "Fit all", ("Home", "Ctrl+0"), print),
    ]
    assert [(m.title, m.enabled) for m in matches.commands(offered, "DEL")] == [("Undelete", True), ("Delete", False)]
    for query in ("ctrl+0", "view fit"):
        assert [match.aside for match in matches.commands(offered, query)] == ["Home  or  Ctrl+0"]


def test_nodes_are_found_at_any_depth_by_id_label_or_op():
    inner = group({}, {"bias": {"op": "weight", "value": 1, "label": "Größe"}})
    session = Canvas({"bias2": {"op": "const", "value": 1}, "outer": group({}, {"inner": inner})}).session
    assert [match.key for match in matches.nodes(session, "bias")] == ["bias2", "outer/inner/bias"]
    assert [match.key for match in matches.nodes(session, "weight")] == ["outer/inner/bias"]
    (match,) = matches.nodes(session, "GRÖ")
    match.run()
    assert (session.scope, session.selection) == ("outer/inner", {"outer/inner/bias"})
