"""An editor's files without a window."""

from wiregrad.editor.core.session import Session
from wiregrad.editor.core.storage.files import Files
from wiregrad.editor.core.storage.preferences import Preferences
from wiregrad.editor.core.storage.versions import Versions
from wiregrad.graph.arrays import frozen_array
from wiregrad.graph.document import Edit
from wiregrad.graph.node import Node


class Desk:
    """An editor's files, with the user's side of each prompt left to the test."""

    def __init__(self, folder):
        self.session = Session()
        self.preferences = Preferences(folder / "config" / "preferences.json")
        self.files = Files(self.session, self.preferences, self, Versions(folder / "versions"), lambda: self.settle())
        self.answers = self.request = self.message = None

    def settle(self):
        pass

    def ask(self, title, message, answers):
        self.answers = answers

    def choose_file(self, request, then):
        self.request, self.choose = request, then

    def alert(self, title, message):
        self.message = message

    def answer(self, label):
        answers, self.answers = self.answers, None
        answers[label]()

    def add(self, name):
        self.session.apply(Edit({name: Node("weight", value=frozen_array(1))}))

    def save_as(self, path):
        self.files.save_as()
        self.choose(path)
