"""Notices when a page's graph is no longer the one that its text speaks of."""

from collections.abc import Collection

import numpy as np

from wiregrad.editor.features.lessons.lesson import Goal, Lesson, Page, Task
from wiregrad.graph.document import Document, structure_of
from wiregrad.graph.errors import quote


def change_to_mention(lesson: Lesson, page: Page, reached: Collection[Task], document: Document) -> str:
    """Once a task has asked for changes, only a node that has gone is worth a word."""
    given, nodes = page.graph.children(), document.nodes
    if gone := [path for path, node in given.items() if path not in nodes and not node.traits.is_note]:
        return f"This page speaks of the node {quote(gone[0])}, which has gone."
    tasks = (task for each in lesson.pages if each.graph is page.graph for task in each.tasks)
    if any(isinstance(task.check, Goal) and task in reached for task in tasks):
        return ""
    for path, node in given.items():
        if structure_of(node)[:2] != structure_of(nodes[path])[:2]:
            return f"{quote(path)} is not wired as this page describes it."
        if node.value is not None and not np.array_equal(node.value, np.asarray(nodes[path].value)):
            return f"{quote(path)} no longer has the value that this page started with."
    return "" if document.header.loss == page.graph.header.loss else "The loss is not the one that this page speaks of."
