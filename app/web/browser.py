"""Starts the player in Pyodide, for a published site. The site's files lie under the same names here as on its host."""

import json
import os
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from wiregrad import assets
from wiregrad.engine.authoring.opening import settle
from wiregrad.graph import limits, reading
from wiregrad.graph.assignment import file_for_student
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError, sentence
from wiregrad.web import links
from wiregrad.web.controls import Control, button
from wiregrad.web.part import Part
from wiregrad.web.player import Player

_ROOT = assets.FOLDER.parents[1]


def start(opening: str, bytes_of: Callable[[str], Any]) -> Callable[[str], str]:
    """Returns the function that answers messages."""
    sys.dont_write_bytecode = True
    time.thread_time = time.perf_counter  # A worker has the one thread.
    os.environ[limits.PASS_LIMIT_VARIABLE] = os.environ[limits.TENSOR_LIMIT_VARIABLE] = str(limits.BROWSER_PASS_GIB)
    os.chdir(_ROOT)
    given = json.loads(opening)
    player = _Site(given["site"], given["stored"], bytes_of).player(given["link"])
    return lambda messages: player.answer(json.loads(messages))


class _Site:
    def __init__(self, site: Mapping[str, Any], stored: Mapping[str, str], bytes_of: Callable[[str], Any]) -> None:
        self._site, self._stored, self._bytes_of = site, stored, bytes_of

    def player(self, link: str) -> Player:
        site = self._site
        player = Player(self._graph(site["graph"]) if "graph" in site else Document())
        unkept = "This browser does not let the page keep your progress, so it will be gone when you leave."
        player.listeners["unkept"] = lambda _: player.session.complain(unkept)
        # Each kind of site loads only its own part.
        if "lessons" in site:
            from wiregrad.web.lessons import Lessons

            titles = [lesson["title"] for lesson in site["lessons"]]
            fetch = lambda number: self._fetched(site["lessons"][number]["files"])  # noqa: E731
            player.parts.insert(0, Lessons(player, titles, fetch, self._stored, _ROOT / "notebooks"))
        elif player.session.document.header.assignment:
            from wiregrad.web.homework import Homework

            player.parts.append(Homework(player.desk, self._stored, self._of_student if site["is_class"] else None))
        else:
            player.parts.append(sharing := _Sharing(player))
            player.listeners["link"] = lambda message: sharing.follow(message["text"])
            sharing.follow(link)
        return player

    def _fetched(self, names: Iterable[str]) -> Path:
        """The first, once they are all there."""
        for name in (name for name in names if not (_ROOT / name).exists()):
            if (content := self._bytes_of(name)) is None:
                raise WiregradError(f"the file {name} did not load")
            (_ROOT / name).parent.mkdir(parents=True, exist_ok=True)
            (_ROOT / name).write_bytes(content.to_bytes())
        return _ROOT / next(iter(names))

    def _graph(self, names: Iterable[str]) -> Document:
        document = reading.read(self._fetched(names))
        document.folder = _ROOT
        settle(document)
        return document

    def _of_student(self, student: str) -> Document | None:
        try:
            return self._graph([file_for_student(student)])
        except WiregradError:
            return None


class _Sharing(Part):
    def __init__(self, player: Player) -> None:
        self._player, self._session = player, player.session

    def controls(self) -> Mapping[str, Iterable[Control]]:
        return {"bar": [button("share", "Share", self._share, "Put the graph into the address")]}

    def follow(self, link: str) -> None:
        try:
            if link.startswith(links.PREFIX):
                self._player.training.pause()
                self._session.open(links.from_link(link))
        except WiregradError as error:
            self._session.complain(sentence(error))

    def _share(self) -> None:
        self._player.desk.extras["link"] = links.link_to(self._session.document)
        self._session.tell("The page's address now holds this graph. Copy it, and send it.")
