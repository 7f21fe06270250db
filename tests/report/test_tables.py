import polars as pl
from traffic import minute

from wakecast.report.tables import alert_table


def test_an_alert_of_any_kind_is_listed_under_its_own_title():
    alert = {"mmsi": 7, "name": "ANNA", "opened": minute(5), "title": "Too fast", "reason": "14 kn"}
    table = alert_table("Alerts", pl.DataFrame([alert, alert]), max_rows=1)
    assert table.rows == [["2024-03-01 00:05", "7 ANNA", "Too fast. 14 kn"]]
    assert table.note.startswith("1 more")
