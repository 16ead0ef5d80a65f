"""`wiregrad publish`: a static site."""

import argparse
from pathlib import Path

from wiregrad import api, assets
from wiregrad.cli.arguments import Commands


def register(commands: Commands) -> None:
    parser = commands.add_parser("publish", help="write a web page on which a graph, lessons or homework are live")
    parser.add_argument("file", metavar="FILE", help="a graph, a lesson, a folder from `assign`, or the word course")
    parser.add_argument("-o", "--out", dest="folder", metavar="FOLDER", type=Path, required=True, help="where it goes")
    parser.add_argument("--with-data", action="store_true", help="include your own data files, for anyone to read")
    parser.add_argument("--runtime", metavar="FOLDER", type=Path, help="copy Pyodide and NumPy from here into the site")
    parser.set_defaults(command=_publish)


def _publish(options: argparse.Namespace) -> None:
    from wiregrad.editor.features.publishing.site import Site  # Here, so that the other commands start sooner.

    site, path = Site(options.with_data, options.runtime), Path(options.file)
    if options.file == "course" and not path.is_file():
        site.show_lessons(assets.lessons(), "Wiregrad's course")
    elif path.is_dir():
        site.show_class(path)
    elif path.suffix.lower() == ".toml":
        site.show_lessons([path])
    else:
        site.show_graph(api.opened(options.file), path.name.partition(".")[0])
    print("\n".join(site.write(options.folder)))
