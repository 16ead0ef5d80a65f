import pytest

from wiregrad.engine.data.options import TableOptions
from wiregrad.engine.data.tables import read_table


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("size;colour;kind\n" + "1,5;red;a\n2,5;blue;b\n" * 6, 1.5),
        ("1,5\tred\ta\n2,5\tblue\tb\n" * 6, 1.5),
        ("size,count,tags\n" + "1,5,red;a\n2,5,blue;b\n" * 6, 1),
        ("size;name;kind\n" + "1,5;Smith, J;a\n2,5;Jones, K;b\n" * 6, 1.5),
    ],
)
def test_a_mark_inside_every_row_is_not_taken_for_the_separator(text, first, tmp_path):
    (tmp_path / "table.csv").write_text(text)
    table = read_table(tmp_path / "table.csv", TableOptions(header="yes" if text[0] == "s" else "no"))
    assert (len(table.columns), table.rows, table.columns[0].values[0]) == (3, 12, first)
