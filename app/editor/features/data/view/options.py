"""A dataset's further settings in the inspector. Only those that its kind of source has are shown."""

from collections.abc import Sequence

from wiregrad.editor.features.data.view.forms import TAG, DataForm
from wiregrad.editor.kit import widgets
from wiregrad.editor.kit.form import section
from wiregrad.engine.data import settings as data
from wiregrad.engine.data import text, workbooks
from wiregrad.engine.data.bundled import BUNDLED
from wiregrad.engine.data.loading import settings_of
from wiregrad.engine.data.user_files import format_of
from wiregrad.engine.ir.settings import Setting
from wiregrad.graph.data_paths import data_file
from wiregrad.graph.errors import WiregradError

_PROBLEM_TITLES = {
    "auto": "Fill gaps, ask else",
    "refuse": "Stop and say where",
    "drop": "Drop their rows",
    "fill": "Fill them all in",
}
_UNDRAWN = "\u2e80"
"""From here on come the scripts of East Asia, which the editor's font lacks."""
_OF_TEXT_FILES = ("encoding", "separator", "quotes", "ragged")
_TABLE = (*data.READING, data.CASE, data.PROBLEMS)


class Options(DataForm):
    _names: Sequence[str] = ()
    _accents, _has_pictures = b"", False

    def data_layout(self, path: str) -> object:
        status = self.status(path)
        if status.outcome is not None or path != self.path:
            self._names, self._accents = [each.name for each in status.outline.columns], status.outline.accents
            self._has_pictures = bool(status.dataset and status.dataset.image_shape)
        return self._own_settings(path), self._names, self._accents, self._has_pictures

    def build(self) -> None:
        if self._names:
            section("Time and groups")
            for setting in (data.TIME, data.GROUPS):
                self._add_choice(setting, {"": "None"} | {name: widgets.safe_label(name) for name in self._names})
            self.add_rows([data.WINDOW, data.HORIZON])
        section("Batches")
        self.add_rows([*data.BATCHING, data.LEAVE_OUT, *data.VARIATION * self._has_pictures])
        if own := self._own_settings(self.node_path):
            section("Generating" if own[0] is data.ROWS else "Reading")
        for setting in own:
            if setting is data.PROBLEMS:
                self._add_choice(setting, _PROBLEM_TITLES, "Bad cells")
            elif setting is data.ENCODING:
                self._add_choice(setting, {"": "Automatic"} | self._encodings())
            else:
                self.add_rows([setting])

    def _add_choice(self, setting: Setting, titles: dict[str, str], caption: str = "") -> None:
        with self.row(caption or setting.name.capitalize(), setting.help):
            self.choice(
                titles,
                lambda: str(self.node.settings.get(setting.name) or setting.default or ""),
                lambda key: self.configure(setting.name, key or None),
                tag=f"{TAG}.{setting.name}",
            )

    def _encodings(self) -> dict[str, str]:
        """Each with what it makes of the file's own words."""
        samples = {name: text.sample(self._accents, name) for name in text.ENCODINGS}
        return {
            name: widgets.safe_label(
                f"{title}: {samples[name]}" if "" < max(samples[name], default="") < _UNDRAWN else title
            )
            for name, title in text.ENCODINGS.items()
            if samples[name] or not self._accents
        }

    def _own_settings(self, path: str) -> tuple[Setting, ...]:
        document = self.session.document
        try:
            settings = settings_of(document.nodes[path])
        except WiregradError:
            # Any of them may be the one to mend.
            return (data.ROWS, data.NOISE, data.LENGTH, data.FORMAT, *data.TOKENS, *data.PICTURES, *_TABLE)
        file = data_file(settings["source"], document.folder)
        if file is None:
            return BUNDLED[settings["source"]].settings if settings["source"] in BUNDLED else ()
        unwanted = _OF_TEXT_FILES if file.suffix.lower() in workbooks.SUFFIXES else ("sheet",)
        return {
            "table": (*[data.FORMAT] * (file.suffix.lower() == ".txt"), *(s for s in _TABLE if s.name not in unwanted)),
            "text": (data.FORMAT, data.LENGTH, *data.TOKENS, data.ENCODING),
            "pictures": data.PICTURES,
            "arrays": (),
        }[format_of(file, settings)]
