import numpy as np
import polars as pl
import pytest
import shapely
import traffic

import wakecast
from wakecast.core.errors import SettingError, TooLittleDataError
from wakecast.evaluation import arrival_scoreboard
from wakecast.evaluation.arrival_cases import ArrivalTask, draw_arrival_cases, real_visits
from wakecast.pipeline.arrivals import arrival_table
from wakecast.places.place import Place
from wakecast.tracks.windows import cases_at

SPEED_M_S = 10 * traffic.KNOT


def lat_of(north_m):
    return 50 + north_m / traffic.DEGREE_M


GATE = Place("<b>Gate", "line", shapely.LineString([(3.99, lat_of(5000)), (4.01, lat_of(5000))]))
BASIN = Place("Basin", "zone", shapely.box(3.995, lat_of(2000), 4.005, lat_of(4000)))
UNUSED = Place("Unused", "zone", shapely.box(3.9, lat_of(0), 3.91, lat_of(500)))
PLACES = [GATE, BASIN, UNUSED]


def visits_at(reports, minute, within_s=3600.0):
    tracks = wakecast.clean(reports, max_gap="5m")
    cases = cases_at(tracks, np.array([traffic.minute(minute).timestamp()]), 600)
    visits = real_visits(tracks, cases, ArrivalTask(PLACES, within_s))
    return {PLACES[row["place"]].name: row for row in visits.iter_rows(named=True)}


def evaluate(reports, **options):
    return wakecast.evaluate(reports, "routes", horizon="5m", places=PLACES, **{"within": "20m"} | options)


@pytest.fixture(scope="module")
def evaluation(fairway):
    return evaluate(fairway, folds=2)


def test_real_visits_count_from_the_cutoff():
    visits = visits_at(traffic.straight(40), minute=2.5)
    assert visits.keys() == {GATE.name, "Basin"}
    assert visits[GATE.name]["arrived_s"] == pytest.approx(5000 / SPEED_M_S - 150, abs=3)
    assert visits[GATE.name]["straight_m"] == pytest.approx(5000 - 120 * SPEED_M_S, abs=15)
    assert visits[GATE.name]["left_s"] is None
    assert visits["Basin"]["arrived_s"] == pytest.approx(2000 / SPEED_M_S - 150, abs=3)
    assert visits["Basin"]["left_s"] == pytest.approx(4000 / SPEED_M_S - 150, abs=3)


def test_what_comes_after_the_time_asked_about_does_not_count():
    visits = visits_at(traffic.straight(40), minute=2, within_s=480)
    assert visits.keys() == {"Basin"}
    assert visits["Basin"]["left_s"] is None


def test_a_ship_that_is_inside_leaves_but_does_not_arrive():
    basin = visits_at(traffic.straight(40), minute=10)["Basin"]
    assert basin["inside"]
    assert basin["arrived_s"] is None
    assert basin["left_s"] == pytest.approx(4000 / SPEED_M_S - 600, abs=3)


def test_a_ship_is_followed_past_a_silence():
    is_silent = pl.col("time").is_between(traffic.minute(4), traffic.minute(10))
    visits = visits_at(traffic.straight(40).filter(~is_silent), minute=2)
    assert visits["Basin"]["turned_up"]
    assert visits[GATE.name]["arrived_s"] == pytest.approx(5000 / SPEED_M_S - 120, abs=3)
    assert visits[GATE.name]["straight_m"] == pytest.approx(5000 - 120 * SPEED_M_S, abs=15)


def test_cases_are_bounded_and_end_before_the_reports_do(fairway, monkeypatch):
    monkeypatch.setattr("wakecast.evaluation.arrival_cases.MAX_CASES_PER_GROUP", 20)
    tracks = wakecast.clean(fairway)
    cases = draw_arrival_cases(tracks, np.ones(len(tracks), bool), ArrivalTask(PLACES, 7200.0), seed=0)
    assert len(cases) == 40
    assert cases.cutoff_s.max() + 7200 <= tracks.time_s.max()


def test_the_groups_add_up(evaluation):
    scores = evaluation.arrivals.filter(ships="under way")
    totals = scores.group_by("by").agg(pl.sum("arrivals"))["arrivals"]
    assert totals.n_unique() == 1
    assert totals[0] > 30
    assert scores.filter(by="lead")["group"].to_list() == ["0 to 10m", "10m to 20m"]
    assert scores.filter(group="Unused").select("arrivals", "error_min").row(0) == (0, None)
    assert evaluation.arrivals.filter(ships="slow or stopped")["arrivals"].sum() == 0


def test_steady_ships_are_timed_well_by_both(evaluation):
    overall = evaluation.arrivals.row(0, named=True)
    assert overall["straight_error_min"] < 0.1
    assert overall["error_min"] < 3
    assert overall["answered"] == 1
    assert overall["precision"] > 0.9
    assert overall["leavings"] > 10
    assert overall["leaves_error_min"] < 4


def test_arrivals_with_no_row_count_against_the_model(fairway, monkeypatch):
    def only_the_gate(*arguments):
        table = arrival_table(*arguments).filter(place=GATE.name)
        return table.with_columns(probability=0.5)

    monkeypatch.setattr(arrival_scoreboard, "arrival_table", only_the_gate)
    evaluation = evaluate(fairway)
    scores = {
        row["group"]: row for row in evaluation.arrivals.filter(ships="under way").iter_rows(named=True)
    }
    assert [scores["Basin"][name] for name in ("answered", "precision", "gain")] == [0, 0, 1]
    assert scores["all"]["answered"] == scores[GATE.name]["arrivals"] / scores["all"]["arrivals"]

    said = evaluation.reliability.filter(ships="under way").row(0, named=True)
    assert (said["low"], said["said"], said["high"]) == (0.4, 0.5, 0.6)
    assert said["happened"] == scores[GATE.name]["arrivals"] / said["forecasts"]
    assert scores["all"]["miscalibration"] == pytest.approx(abs(said["happened"] - 0.5))
    assert scores["all"]["precision"] == pytest.approx(said["happened"] * scores["all"]["answered"])


def test_the_answers_are_those_of_a_model_that_has_no_later_report(fairway, later, monkeypatch):
    tables = []

    def kept(*arguments):
        tables.append(arrival_table(*arguments))
        return tables[-1]

    monkeypatch.setattr(arrival_scoreboard, "arrival_table", kept)
    model = wakecast.train(fairway, "routes", horizon="5m")
    wakecast.evaluate(later, model, places=PLACES, within="20m")
    at = traffic.minute(1035)
    alone = model.arrivals(later.filter(pl.col("time") <= at), PLACES, within="20m", at=at)
    scored = tables[0].filter(pl.col("issued").is_between(traffic.minute(1025), at))
    assert len(alone)
    assert scored.sort("mmsi", "place")["probability"].to_list() == pytest.approx(
        alone.sort("mmsi", "place")["probability"].to_list(), abs=1e-4
    )


def test_a_trained_model_is_not_asked_about_its_training_period(later):
    model = wakecast.train(later, "routes", horizon="5m")
    before = traffic.fairway(10, first=88)
    with pytest.raises(TooLittleDataError, match="no arrivals to score"):
        wakecast.evaluate(pl.concat([before, later]), model, places=PLACES, within="130m")


def test_too_long_a_time_and_a_time_without_places_are_refused(fairway):
    with pytest.raises(TooLittleDataError, match="do not go on for 6 h"):
        evaluate(fairway, within="6h")
    with pytest.raises(SettingError, match="give the places too"):
        wakecast.evaluate(fairway, "routes", within="1h")


def test_the_page_and_the_table_hold_the_arrivals(evaluation, tmp_path):
    wakecast.write(evaluation, tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "probability given, per cent" in page
    assert "&lt;b&gt;Gate" in page
    assert GATE.name not in page

    wakecast.write(evaluation, tmp_path / "scores.csv")
    counts = dict(pl.read_csv(tmp_path / "scores.csv")["table"].value_counts().rows())
    assert counts == {name: len(getattr(evaluation, name)) for name in ("scores", "arrivals", "reliability")}
