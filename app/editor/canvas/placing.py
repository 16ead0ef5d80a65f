"""Where nodes go when the user does not say."""

from collections.abc import Mapping

from wiregrad.editor.canvas.board import Board
from wiregrad.editor.canvas.boxes import COMPACT_SIZE, Face
from wiregrad.editor.canvas.workspace import Workspace
from wiregrad.editor.draw.geometry import Rect
from wiregrad.graph import layout
from wiregrad.graph.node import Point

_MOST_NOTES_FOLLOWING = 50  # Each is compared with every node.


def vacant_spot(workspace: Workspace) -> Point:
    """The world point nearest the middle of the view where a new node would cover no other."""
    board, (x, y) = workspace.board, workspace.camera.view.centre
    steps = sorted(
        ((dx * 50, dy * 40) for dx in range(-12, 13) for dy in range(-12, 13)), key=lambda s: s[0] ** 2 + s[1] ** 2
    )
    spots = (Rect.about((x + dx, y + dy), *COMPACT_SIZE) for dx, dy in steps)
    return next((spot.centre for spot in spots if not len(board.node_indices(spot.grown(44)))), (x, y))


def laid_out(board: Board) -> dict[str, Point]:
    sizes = {path: size for path, size in board.sizes.items() if board.boxes[path].face is not Face.NOTE}
    if not sizes or len(board.paths) - len(sizes) > _MOST_NOTES_FOLLOWING:
        sizes = board.sizes
    places = layout.wrapped(board.document, board.scope, layout.arrange(board.document, board.scope, sizes), sizes)
    return places | _notes_following(board, places)


def _notes_following(board: Board, places: Mapping[str, Point]) -> dict[str, Point]:
    """Each note goes along with the node that it is nearest to, and then up until it is clear."""
    sizes, nodes = board.sizes, [board.boxes[path] for path in places]
    taken, followed = [Rect.at(at, *sizes[path]) for path, at in places.items()], {}
    for path in (path for path in board.paths if path not in places):
        rect = board.boxes[path].rect
        owner = min(nodes, key=lambda box: rect.gap(box.rect))
        rect = rect.shifted(places[owner.path][0] - owner.rect.left, places[owner.path][1] - owner.rect.top)
        taken.append(rect.raised_above(taken))
        followed[path] = taken[-1].corner
    return followed
