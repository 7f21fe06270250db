import polars as pl
from traffic import minute

from wakecast.report.locations import location_list
from wakecast.report.tables import alert_table


def test_an_alert_of_any_kind_is_listed_under_its_own_title():
    alert = {"mmsi": 7, "name": "ANNA", "opened": minute(5), "title": "Too fast", "reason": "14 kn"}
    table = alert_table("Alerts", pl.DataFrame([alert, alert]), max_rows=1)
    assert table.rows == [["2024-03-01 00:05", "7 ANNA", "Too fast. 14 kn"]]
    assert table.note.startswith("1 more")


def test_a_size_that_rounds_up_to_ten_has_no_stray_point():
    ship = {"mmsi": 7, "name": "ANNA", "time": minute(60), "heard": minute(0), "unheard_s": 3600.0}
    ellipse = {"lat": 1.0, "lon": 2.0, "major_m": 9970.0, "minor_m": 2000.0}
    [row] = location_list(pl.DataFrame([ship | ellipse]), max_rows=1).rows
    assert "10 x 2.0" in row
