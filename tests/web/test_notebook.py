"""The installed wheel, in a real JupyterLab."""

import json
import socket
import subprocess
import sys

import pytest

from support.wheel import installed

CELLS = [
    "import wiregrad\ngraph = wiregrad.load('circuit')\ngraph",
    "print('losses', wiregrad.run(graph).loss, round(wiregrad.run(graph.edited()).loss, 6), wiregrad.__file__)",
]


@pytest.fixture
def lab(tmp_path):
    cells = [
        {"cell_type": "code", "source": cell, "metadata": {}, "outputs": [], "execution_count": None} for cell in CELLS
    ]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    (tmp_path / "n.ipynb").write_text(
        json.dumps({"cells": cells, "metadata": kernel, "nbformat": 4, "nbformat_minor": 4})
    )
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", f"--port={port}", "--IdentityProvider.token=t"]
    options += ["--LabApp.news_url=", "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    options += ["--LabApp.extension_manager=readonly"]
    folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    environment = installed().environment | dict.fromkeys(folders, str(tmp_path / "jupyter"))
    command = [sys.executable, "-m", "jupyterlab", *options]
    with subprocess.Popen(command, cwd=tmp_path, env=environment, stderr=subprocess.PIPE, text=True) as server:
        assert any("is running at" in line for line in server.stderr)
        yield f"http://127.0.0.1:{port}/doc/tree/n.ipynb?token=t"
        server.terminate()
        server.communicate()


def test_a_graph_is_live_its_edits_are_read_back_and_the_saved_notebook_has_its_picture(lab, new_tab, tmp_path):
    page = (tab := new_tab(viewport={"width": 1280, "height": 1000})).page
    page.goto(lab)
    page.get_by_text("| Idle").wait_for()
    page.locator(".jp-Cell .cm-content").first.click()
    page.keyboard.press("Shift+Enter")
    x, y = tab.place("−2")
    assert not page.get_by_alt_text("A graph of 5 nodes").is_visible()
    tab.drag((x, y), (x + 60, y))
    tab.shows("−16.8")
    page.keyboard.press("b")
    tab.control("next").wait_for()
    assert page.locator(".jp-Cell").count() == 2

    page.locator(".jp-Cell .cm-content").last.click()
    page.keyboard.press("Control+Enter")
    page.get_by_text(f"losses -12.0 -16.8 {installed().site}").wait_for()
    with page.expect_response(lambda response: response.request.method == "PUT" and "n.ipynb" in response.url):
        page.keyboard.press("Control+s")
    outputs = json.loads((tmp_path / "n.ipynb").read_text())["cells"][0]["outputs"]
    assert "−12" in "".join(outputs[-1]["data"]["image/svg+xml"])
