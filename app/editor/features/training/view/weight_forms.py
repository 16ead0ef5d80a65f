"""The inspector's sections on how one weight is trained."""

from wiregrad.editor.core import inspection
from wiregrad.editor.core.run import chains
from wiregrad.editor.features.training.view.chain_editor import ChainEditor
from wiregrad.editor.kit import scaled, widgets
from wiregrad.editor.kit.form import NodeForm, section
from wiregrad.graph import edits
from wiregrad.graph.document import Edit


class WeightTraining(NodeForm):
    def node_layout(self, path: str) -> object:
        return True if self.session.document.nodes[path].traits.trains else None

    def build(self) -> None:
        section("Training")
        with scaled.group(horizontal=True, horizontal_spacing=20):
            self.checkbox(lambda: self._has("frozen"), self._freeze, label=" Frozen", tag="inspector.frozen")
            widgets.tooltip("inspector.frozen", "Training leaves a frozen weight as it is.")
            self.checkbox(lambda: self._has("optimizer"), self._give_chain, label=" Own optimizer", tag="inspector.own")
            widgets.tooltip("inspector.own", "Update this weight by rules of its own, in place of the file's.")

    def _has(self, name: str) -> bool:
        return self.node.settings.get(name) not in (None, False)

    def _freeze(self, frozen: bool) -> Edit:
        return edits.configure(self.document, self.node_path, frozen=frozen or None)

    def _give_chain(self, own: bool) -> Edit:
        if own:
            return chains.replace_chain(self.document, self.path, self.document.header.optimizer)
        return edits.configure(self.document, self.node_path, optimizer=None)


class OwnChain(ChainEditor):
    def subject(self) -> str | None:
        return inspection.selected_node(self.session)

    def layout(self, path: str | None) -> object:
        return super().layout(path) if path and self.session.document.nodes[path].traits.trains else None
