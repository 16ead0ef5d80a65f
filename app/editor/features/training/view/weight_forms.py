"""The inspector's sections on how a weight, or all the weights of a group, are trained."""

from wiregrad.editor.core import inspection
from wiregrad.editor.core.inspection import has_weights
from wiregrad.editor.core.run import chains
from wiregrad.editor.features.training.view.chain_editor import ChainEditor
from wiregrad.editor.kit import scaled, style, widgets
from wiregrad.editor.kit.form import NodeForm, section
from wiregrad.editor.kit.style import THEME
from wiregrad.graph import edits
from wiregrad.graph.document import Edit
from wiregrad.graph.training_settings import FROZEN, LOSS, can_be_trained, giver, inherited


class WeightTraining(NodeForm):
    def node_layout(self, path: str) -> object:
        return self._losses(path) if has_weights(self.session.document, path) else None

    def build(self) -> None:
        section("Training")
        with scaled.group(horizontal=True, horizontal_spacing=20):
            self.checkbox(lambda: self._has("frozen"), self._freeze, label=" Frozen", tag="inspector.frozen")
            widgets.tooltip("inspector.frozen", "Training leaves frozen weights as they are.")
            self.checkbox(lambda: self._has("optimizer"), self._give_chain, label=" Own optimizer", tag="inspector.own")
            widgets.tooltip("inspector.own", "Update its weights by rules of their own, in place of the file's.")
        if len(losses := self._losses(self.node_path)) > 1 or self._has(LOSS):
            with self.row("Trains on", "Its weights can follow a loss of their own, as each half of a GAN does."):
                self.choice({"": "The graph's loss"} | losses, self._own_loss, self._follow, tag="inspector.follows")
        self.text(self._remark, THEME.muted, style.SMALL, tag="inspector.training")

    def _losses(self, path: str) -> dict[str, str]:
        """The single numbers that are computed at the top level and that nothing reads, and the losses so far."""
        document, outputs = self.session.document, self.session.trace.lowered.program.outputs
        ends = [name for name, readers in document.wiring().succ.items() if not readers and document.nodes[name].inputs]
        sources = [source for name in ends for source in self.session.trace.outputs(name)]
        sources = [source for source in sources if source in outputs and not outputs[source].ndim]
        sources += filter(None, [document.header.loss, document.nodes[path].settings.get(LOSS)])
        return {source: source for source in sorted(map(str, sources))}

    def _own_loss(self) -> str:
        return str(self.node.settings.get(LOSS) or "")

    def _follow(self, source: str) -> Edit:
        return edits.configure(self.document, self.node_path, loss=source or None)

    def _remark(self) -> str:
        nodes, path = self.document.nodes, self.node_path
        if (owner := giver(nodes, path, FROZEN)) not in (None, path):
            return f"It is frozen with '{inspection.full_name(self.document, str(owner))}'."
        if (loss := inherited(nodes, path, LOSS)) not in (None, self.document.header.loss):
            return f"It is trained on '{loss}'. The canvas shows the gradients of the graph's loss."
        return ""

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
        return super().layout(path) if path and can_be_trained(self.session.document.nodes[path]) else None
