from pathlib import Path

import polars as pl


def test_one_run_writes_every_table_and_can_be_run_again(run):
    line = "compare past.csv -m routes --horizon 3m --best-of 5 -o table.tex -o scores.csv --cases cases.csv"
    assert [run(line).exit, run(line).exit] == [0, 0]
    assert "minFDE5" in Path("table.tex").read_text(encoding="utf-8")
    scores = pl.read_csv("scores.csv").filter(model="routes", group="under way").row(0, named=True)
    cases = pl.read_csv("cases.csv").filter(model="routes", state="under way")
    assert len(cases) == scores["cases"]
    assert abs(cases["fde_m"].mean() - scores["fde_m"]) < 0.1


def test_outputs_are_checked_before_the_work(run):
    assert "will not write over" in run("compare past.csv --cases past.csv").exit
    assert "the same file" in run("compare past.csv --cases a.csv -o a.csv").exit
    assert "cannot make the folder" in run("compare past.csv --figures past.csv").exit


def test_loss_curves_come_from_a_model_file(run, trained):
    trained("cnn").save("cnn.wake")
    assert run("models cnn.wake --losses losses.csv --figures figures").exit == 0
    assert pl.read_csv("losses.csv")["epoch"].to_list() == trained("cnn").losses["epoch"].to_list()
    assert sorted(path.name for path in Path("figures").iterdir()) == ["loss-cnn.pdf", "loss-cnn.png"]
    trained("routes").save("routes.wake")
    assert "has no loss curves" in run("models routes.wake --losses other.csv").exit
    assert "give its file" in run("models cnn --losses other.csv").exit
