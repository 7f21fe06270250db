"""The probability of a close pass, for every pair of ships at one moment."""

import numpy as np
import polars as pl

from wakecast.alerts.scene import Scene
from wakecast.collision.danger import route_approaches
from wakecast.collision.meetings import with_known_motion
from wakecast.collision.odds import check_distance, pairings_at_risk
from wakecast.collision.tables import meeting_table
from wakecast.core.clock import Duration, Moment, duration_s, spell_duration
from wakecast.core.errors import SettingError
from wakecast.pipeline.one_call import ModelChoice, ready_model
from wakecast.pipeline.retiming import reaching
from wakecast.tracks.loading import Reports, cutoff_of, load_tracks
from wakecast.tracks.windows import cases_at

_END_S = 900.0


def encounter_risk(
    model: ModelChoice,
    reports: Reports,
    *,
    at: Moment | None = None,
    within_m: float = 200.0,
    start: Duration = "0s",
    end: Duration | None = None,
    max_age: Duration = "10m",
) -> pl.DataFrame:
    """List the pairs of ships that may pass within a distance of each other.

    Args:
        model: A model, a model file, or the name of a model that needs no training.
        reports: Files, a data frame, or `Tracks`.
        at: The cut-off. Later reports are not used. By default it is the time of the newest report.
        within_m: A pass nearer than this, between the reported positions, is close.
        start: Only passes from this long after the cut-off count.
        end: Only passes up to this long after it count. By default 15 minutes, or the horizon if less.
        max_age: Ships that have not been heard for longer are left out.

    Returns:
        One row per pair, likeliest first: `mmsi_a, mmsi_b, probability, closest_m, closest_time, kind` and
        more. `closest_m` is the distance at the closest point of approach (CPA) on the likeliest paths.
        Ships that travel together are left out, and so are those that lie beside a channel.

    Raises:
        InputError: The reports cannot be read.
        SettingError: An option is out of range, or the model must be trained first.

    Example:
        >>> risks = wakecast.encounter_risk("wake", wakecast.sample_reports(), at="2020-12-07T14:00")
    """
    check_distance(within_m)
    model = reaching(ready_model(model), end, "end")
    start_s = duration_s(start, "start", zero_ok=True)
    end_s = min(_END_S, model.timing.horizon_s) if end is None else duration_s(end, "end")
    if start_s >= end_s:
        raise SettingError(f"start {spell_duration(start_s)} must come before end {spell_duration(end_s)}")
    scene = Scene.of(model, load_tracks(reports, model.cleaning, at))
    tracks = scene.tracks
    ships = cases_at(tracks, np.array([cutoff_of(tracks, at)]), duration_s(max_age, "max_age"))
    pairings = pairings_at_risk(scene.predictor, with_known_motion(tracks, ships), within_m, start_s, end_s)
    pairings = pairings[(pairings.meetings.speed_m_s[:, 1] > 0) | ~pairings.room.in_channel]

    on_route = route_approaches(scene.predictor, pairings.meetings, start_s, end_s)
    table = meeting_table(tracks, pairings.meetings, on_route, pairings.room.in_channel).drop("cutoff")
    probability = pl.Series("probability", pairings.probability(np.full(len(pairings), within_m)))
    return (
        table.insert_column(table.get_column_index("mmsi_b") + 1, probability)
        .sort("probability", descending=True, maintain_order=True)
        .unique(["mmsi_a", "mmsi_b"], keep="first", maintain_order=True)
    )
