"""Puts a dataset's sections together in the inspector, around its preview."""

from wiregrad.editor.core.inspection import selected_node
from wiregrad.editor.core.session import Session
from wiregrad.editor.draw import theme
from wiregrad.editor.draw.datasets import preview
from wiregrad.editor.features.data.actions import DataActions
from wiregrad.editor.features.data.view.columns import Columns
from wiregrad.editor.features.data.view.forms import DataForm, Ready, Source, Trouble
from wiregrad.editor.features.data.view.options import Options
from wiregrad.editor.features.runs.studies import Studies
from wiregrad.editor.kit import scaled
from wiregrad.editor.kit.painter import Painter


class DataSection:
    def __init__(self, session: Session, actions: DataActions, studies: Studies) -> None:
        self._session = session
        self._forms: list[DataForm] = [form(session, actions) for form in (Source, Trouble, Columns)]
        self._forms.append(Ready(session, actions, studies))
        self._drawlist = scaled.add_drawlist(width=1, height=1, show=False, tag="data.preview")
        self._painter = Painter(self._drawlist)
        self._forms.append(Options(session, actions))
        self._width = 0
        self._drawn: object = None

    def resize(self, width: int) -> None:
        self._width = width
        for form in self._forms:
            form.resize(width)

    def update(self) -> None:
        for form in self._forms:
            form.update()
        path = selected_node(self._session)
        dataset = self._session.trace.dataset(path) if path else None
        wanted = dataset and (dataset.preprocessing, self._width, theme.current())
        if wanted != self._drawn:
            self._drawn = wanted
            shapes, height = preview(dataset, self._width) if dataset else ([], 1)
            scaled.configure_item(self._drawlist, width=self._width, height=round(height), show=bool(shapes))
            self._painter.paint(shapes)
