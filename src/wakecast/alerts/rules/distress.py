"""Distress beacons. They are no ships, and an alert does not wait for the check of their minute."""

import logging

import polars as pl

from wakecast.alerts.check import Check
from wakecast.alerts.findings import as_findings
from wakecast.alerts.protocol import Rule
from wakecast.io.interpret.stations import BEACON_TEST_STATUS

log = logging.getLogger(__name__)

# By the first three digits of the MMSI: a short name, and what it is.
_BEACONS = {
    970: ("AIS-SART", "A search and rescue transmitter"),
    972: ("MOB", "A man-overboard beacon"),
    974: ("EPIRB", "An emergency position-indicating radio beacon"),
}
_PREFIX = pl.col("mmsi") // 1_000_000
_POSITION_DECIMALS = 5

BEACON_TYPE = _PREFIX.replace_strict(
    {prefix: name for prefix, (name, _) in _BEACONS.items()}, return_dtype=pl.String
)
# Only a beacon that says so is in a test. With any other status, or none, a life may depend on it.
IS_TEST = pl.col("status").eq_missing(BEACON_TEST_STATUS)


class DistressRule(Rule):
    kind = "distress"
    title = "Distress beacon"
    urgent = True
    abnormal = False
    # A beacon among waves is heard only now and then.
    linger_s = 3600.0
    max_delay_s = 0.0

    def find(self, check: Check) -> pl.DataFrame:
        return self._active(check.scene.tracks.signals.beacons)

    def findings(self, beacons: pl.DataFrame) -> pl.DataFrame:
        """A finding for each active report, at the beacon's last known position."""
        return as_findings(self._active(beacons), self)

    def _active(self, beacons: pl.DataFrame) -> pl.DataFrame:
        active = with_last_position(beacons).filter(~IS_TEST)
        return active.with_columns(name=BEACON_TYPE, reason=_reason(), score=self.level, cutoff="time")


def with_last_position(beacons: pl.DataFrame) -> pl.DataFrame:
    """For reports in order of time. A test may have been anywhere, so its position serves only tests."""
    return beacons.with_columns(pl.col("lat", "lon").forward_fill().over("mmsi", IS_TEST))


def log_tests(beacons: pl.DataFrame) -> None:
    if count := beacons.filter(IS_TEST)["mmsi"].n_unique():
        log.info("Distress beacons in a test, which raises no alert: %d", count)


def _reason() -> pl.Expr:
    meanings = {prefix: meaning for prefix, (_, meaning) in _BEACONS.items()}
    meaning = _PREFIX.replace_strict(meanings, return_dtype=pl.String)
    state = pl.when(pl.col("status").is_null()).then(pl.lit("is heard")).otherwise(pl.lit("is active"))
    position = pl.format(" at {}, {}", _degrees("lat", "N", "S"), _degrees("lon", "E", "W"))
    return pl.format("{} {}{}.", meaning, state, position.fill_null(", and has sent no position yet"))


def _degrees(column: str, positive: str, negative: str) -> pl.Expr:
    side = pl.when(pl.col(column) < 0).then(pl.lit(negative)).otherwise(pl.lit(positive))
    return pl.format("{} {}", pl.col(column).abs().cast(pl.Decimal(scale=_POSITION_DECIMALS)), side)
