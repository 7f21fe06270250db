import html

import markdown
import polars as pl
import pytest

import wakecast
from wakecast.core.errors import OutputError

AWKWARD = r"[a](b) *c* _d_ `e` <i>|\input{f} 5% & $g$"


def test_users_text_stays_text_in_markdown(tmp_path):
    wakecast.write(pl.DataFrame({"name": [AWKWARD + "\n# h"], "ade_m": [1.0]}), tmp_path / "table.md")
    page = markdown.markdown((tmp_path / "table.md").read_text(), extensions=["tables"])
    # This reader knows no formulas, and so keeps the backslash before a dollar sign.
    assert f"<td>{html.escape(AWKWARD)} # h</td>" in page.replace(r"\$", "$")


def test_users_text_stays_text_in_latex(tmp_path):
    table = pl.DataFrame(
        {"name": [r"[a] \input{b_c} 5% & $d$ --e <"], "ade_m": [12345.6], "lat": [40.606123]}
    )
    wakecast.write(table, tmp_path / "table.tex")
    row = r"{[}a] \textbackslash{}input\{b\_c\} 5\% \& \$d\$ -{}-e \textless{} & 12,346 & 40.60612 \\"
    assert row in (tmp_path / "table.tex").read_text().splitlines()


def test_a_long_table_is_refused_and_leaves_no_file(tmp_path):
    with pytest.raises(OutputError, match="up to 1,000 rows"):
        wakecast.write(pl.DataFrame({"number": range(1001)}), tmp_path / "table.tex")
    assert not list(tmp_path.iterdir())
