from wiregrad import assets


def test_a_chord_counts_however_quickly_it_is_struck(open_editor):
    editor = open_editor(assets.examples()["neuron"])

    def strike(*keys):
        """With no pause, so that the toolkit spreads the presses and releases over frames as it likes."""
        editor.display.xdotool("key", "--delay", 0, *keys)
        editor.settle()

    def count():
        return len(editor.state()["document"]["nodes"])

    before = count()
    editor.key("ctrl+a", "ctrl+d")
    for _ in range(4):
        strike("ctrl+z")
        assert count() == before
        strike("ctrl+shift+z")
        assert count() == 2 * before

    editor.key("s")
    assert editor.evaluate("session.document.header.step") == 1, "Ctrl is forgotten once it is up"
    strike("ctrl+z", "ctrl+s")
    editor.wait_for_dialog("Save")
    assert editor.evaluate("session.document.header.step") == 0
