import re
import runpy
from pathlib import Path

import pytest

from support.graphs import trace_of
from wiregrad.graph import reading

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md")]


def test_the_op_reference_is_current():
    written = runpy.run_path(str(ROOT / "docs/write_ops.py"))["page"]()
    assert (ROOT / "docs/ops.md").read_text("utf-8") == written, "run: python docs/write_ops.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_graphs_run(page):
    text = page.read_text("utf-8")
    assert [link for link in re.findall(r"\]\(([\w./-]+)[#)]", text) if not (page.parent / link).exists()] == []
    for graph in re.findall(r'```json\n(\{\s*"wiregrad".*?)```', text, re.DOTALL):
        trace_of(reading.loads(graph)).require_sound()


def test_the_readme_example_prints_what_it_says(capsys):
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)
    exec(code, {})
    assert capsys.readouterr().out.strip() == code.rpartition("#")[2].strip()
