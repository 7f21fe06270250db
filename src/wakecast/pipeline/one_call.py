"""Forecasts in one call, from a model, a model file, or just a model's name."""

import logging
import os
from pathlib import Path

import polars as pl

from wakecast.core.clock import Duration, Moment
from wakecast.core.errors import SettingError, TooLittleDataError, require_choice
from wakecast.core.timing import Timing
from wakecast.filling.archive import Request
from wakecast.filling.rows import Limits
from wakecast.forecasters import registry
from wakecast.io.files.atomic import PathLike
from wakecast.io.selection import Ships
from wakecast.io.ship_filter import ShipFilter, ShipTypes
from wakecast.pipeline.arrivals import LEAST_PROBABILITY
from wakecast.pipeline.bound.destination import DestinationLike, read_destination
from wakecast.pipeline.cutoffs import Cutoffs
from wakecast.pipeline.filled import FilledFile, write_filled
from wakecast.pipeline.fitting import fit, untrained
from wakecast.pipeline.model import Model, load
from wakecast.pipeline.mpc import check_updates
from wakecast.pipeline.prediction import Prediction
from wakecast.pipeline.retiming import is_long_range
from wakecast.places.reading import PlacesLike
from wakecast.tracks.cleaning import Cleaning
from wakecast.tracks.loading import Reports, load_tracks
from wakecast.tracks.tracks import Tracks
from wakecast.training.run import Run

log = logging.getLogger(__name__)

type ModelChoice = Model | PathLike


def name_or_model(choice: ModelChoice) -> str | Model:
    """Names stay names; files are opened."""
    if isinstance(choice, Model):
        return choice
    if not isinstance(choice, str | os.PathLike):
        raise SettingError(f"model must be a Model, a model file or a name, not {type(choice).__name__}")
    if registry.is_model(choice):
        return str(choice)
    if not _looks_like_a_file(choice):
        require_choice("model", str(choice), registry.models())
    return load(choice)


def ready_model(choice: ModelChoice) -> Model:
    """A model that can forecast as it is: a trained one, or the name of one that needs no training."""
    chosen = name_or_model(choice)
    if isinstance(chosen, Model):
        return chosen
    blank = untrained(chosen, Timing(), Cleaning())
    if blank.forecaster.needs_training:
        raise SettingError(f"{chosen} must be trained first: give the model file that train writes")
    return blank


def _looks_like_a_file(choice: PathLike) -> bool:
    path = Path(choice)
    return bool(path.suffix) or len(path.parts) > 1 or path.exists()


def forecast(
    reports: Reports,
    model: ModelChoice = registry.DEFAULT,
    *,
    horizon: Duration | None = None,
    step: Duration | None = None,
    at: Moment | None = None,
    max_age: Duration | None = "auto",
    every: Duration | None = None,
    mpc: int = 0,
    mmsi: Ships | None = None,
    ship_type: ShipTypes | None = None,
    min_length: float | None = None,
    to: DestinationLike | None = None,
) -> Prediction:
    """Forecast every ship from its last usable report, with other routes, counts and a map.

    Args:
        reports: Files, a dataframe or `Tracks`. Give up to a few hours of all traffic.
        model: A `Model`, a model file, or a name from `wakecast.models()`. By its name, `wake` uses its base
            weights, with the reports' own past as its memory. A model that needs training learns from the
            reports up to the cut-off.
        horizon: How far ahead to forecast. By default 30 minutes, or a trained model's own horizon.
            `wake` goes up to 24 hours.
            A trained model reaches 3 hours, or its own horizon if that is longer.
        step: The time between forecast positions. By default 1 minute, or a trained model's own step.
        at: The cut-off, such as `"2024-01-31T12:00"` (UTC if no zone). Later reports are not used.
            By default it is the newest report.
        max_age: Ships that were silent for longer at the cut-off are left out. None keeps all.
            `"auto"` is 10 minutes, or up to 4 hours for a ship that is heard rarely.
        every: Repeat at each multiple of this duration up to the cut-off, and add the column `cutoff`.
        mpc: Correct each path by model predictive control, with this many changes per step.
        mmsi: The ships to forecast. The other ships still serve as route memory.
        ship_type: Forecast only these types, such as `"cargo,tanker"`, or these AIS type codes.
        min_length: Forecast only ships that are at least this many metres long.
        to: Where the ships are bound: `(lat, lon)`, text such as `"Pier=40.68,-74.02"`, or one place in
            any form that `arrivals` takes. Every forecast then leads there.

    Returns:
        The forecasts. Their `table` is what `predict` returns.

    Raises:
        InputError: The reports cannot be read.
        SettingError: An argument is wrong.
        TooLittleDataError: There is no usable report before the cut-off.
        ModelFileError: The model file cannot be opened.

    Example:
        >>> prediction = wakecast.forecast(wakecast.sample_reports(), at="2020-12-07T14:00")
        >>> wakecast.write(prediction, "map.html")
    """
    chosen = name_or_model(model)
    # A typing slip should not wait for the training to end.
    check_updates(mpc)
    to = None if to is None else read_destination(to)
    Cutoffs.parse(at, max_age, every, mmsi, ShipFilter.parse(ship_type, min_length))
    if isinstance(chosen, str):
        timing = Timing().changed(horizon=horizon, step=step)
        if is_long_range(chosen, timing.horizon_s):
            timing = Timing()  # the forecaster itself makes only the first half hour
        chosen = untrained(chosen, timing, Cleaning())
        if chosen.forecaster.needs_training:
            reports = load_tracks(reports, chosen.cleaning, at)
            chosen = _trained_on(reports, chosen, is_repeated=every is not None)
    return chosen.forecast(
        reports,
        horizon=horizon,
        step=step,
        at=at,
        max_age=max_age,
        every=every,
        mpc=mpc,
        mmsi=mmsi,
        ship_type=ship_type,
        min_length=min_length,
        to=to,
    )


def predict(
    reports: Reports,
    model: ModelChoice = registry.DEFAULT,
    *,
    horizon: Duration | None = None,
    step: Duration | None = None,
    at: Moment | None = None,
    max_age: Duration | None = "auto",
    every: Duration | None = None,
    mpc: int = 0,
    mmsi: Ships | None = None,
    ship_type: ShipTypes | None = None,
    min_length: float | None = None,
    to: DestinationLike | None = None,
) -> pl.DataFrame:
    """Forecast every ship from its last usable report, as a table.

    Args:
        reports: Files, a dataframe or `Tracks`. Give up to a few hours of all traffic.
        model: A `Model`, a model file, or a name from `wakecast.models()`. By its name, `wake` uses its base
            weights, with the reports' own past as its memory. A model that needs training learns from the
            reports up to the cut-off.
        horizon: How far ahead to forecast. By default 30 minutes, or a trained model's own horizon.
            `wake` goes up to 24 hours.
            A trained model reaches 3 hours, or its own horizon if that is longer.
        step: The time between forecast positions. By default 1 minute, or a trained model's own step.
        at: The cut-off, such as `"2024-01-31T12:00"` (UTC if no zone). Later reports are not used.
            By default it is the newest report.
        max_age: Ships that were silent for longer at the cut-off are left out. None keeps all.
            `"auto"` is 10 minutes, or up to 4 hours for a ship that is heard rarely.
        every: Repeat at each multiple of this duration up to the cut-off, and add the column `cutoff`.
        mpc: Correct each path by model predictive control, with this many changes per step.
        mmsi: The ships to forecast. The other ships still serve as route memory.
        ship_type: Forecast only these types, such as `"cargo,tanker"`, or these AIS type codes.
        min_length: Forecast only ships that are at least this many metres long.
        to: Where the ships are bound: `(lat, lon)`, text such as `"Pier=40.68,-74.02"`, or one place in
            any form that `arrivals` takes. Every forecast then leads there.

    Returns:
        One row per ship and step: `mmsi, issued, time, lat, lon, sog, cog`, the 90% ellipse as
        `major_m, minor_m, bearing_deg`, and `twin`.

    Raises:
        InputError: The reports cannot be read.
        SettingError: An argument is wrong.
        TooLittleDataError: There is no usable report before the cut-off.
        ModelFileError: The model file cannot be opened.

    Example:
        >>> table = wakecast.predict(wakecast.sample_reports(), at="2020-12-07T14:00", horizon="10m")
    """
    prediction = forecast(
        reports,
        model,
        horizon=horizon,
        step=step,
        at=at,
        max_age=max_age,
        every=every,
        mpc=mpc,
        mmsi=mmsi,
        ship_type=ship_type,
        min_length=min_length,
        to=to,
    )
    return prediction.table


def arrivals(
    reports: Reports,
    places: PlacesLike | None = None,
    model: ModelChoice = registry.DEFAULT,
    *,
    within: Duration = "3h",
    at: Moment | None = None,
    max_age: Duration | None = "auto",
    min_probability: float = LEAST_PROBABILITY,
    mmsi: Ships | None = None,
    ship_type: ShipTypes | None = None,
    min_length: float | None = None,
) -> pl.DataFrame:
    """Say which ships will reach which places, and when.

    Args:
        reports: Files, a dataframe or `Tracks`. Give up to a few hours of all traffic.
        places: Named lines, polygons and points, as a GeoJSON file or dictionary, a GeoDataFrame, or
            `{name: (lat, lon)}`. By default, the berths and anchorages that the traffic shows.
        model: A `Model`, a model file or a name. A trained `wake` adds its route memory and its tuning.
        within: How long after the cut-off an arrival counts, up to 12 hours.
        at: The cut-off, such as `"2024-01-31T12:00"` (UTC if no zone). Later reports are not used.
            By default it is the newest report.
        max_age: Ships that were silent for longer at the cut-off are left out. None keeps all.
            `"auto"` is 10 minutes, or up to 4 hours for a ship that is heard rarely.
        min_probability: Less probable arrivals are left out.
        mmsi: The ships to ask about. The other ships still serve as route memory.
        ship_type: Ask only about these types, such as `"cargo,tanker"`, or these AIS type codes.
        min_length: Ask only about ships that are at least this many metres long.

    Returns:
        One row per ship and place, sorted by time. It has `mmsi`, `name`, `place` and `probability`.
            If the ship arrives, `time` is the median, and nine in ten arrive from `earliest` to `latest`.
            `distance_m` is along the route, `leaves` is when it is out of an area again, and `inside`
            marks a ship that is there already. The rest is from the last report.

    Raises:
        InputError: The reports or the places cannot be read.
        SettingError: An argument is wrong.
        TooLittleDataError: There is no usable report before the cut-off.
        ModelFileError: The model file cannot be opened.

    Example:
        >>> places = {"Narrows": (40.606, -74.045)}
        >>> table = wakecast.arrivals(wakecast.sample_reports(), places, at="2020-12-07T14:00", within="1h")
    """
    return ready_model(model).arrivals(
        reports,
        places,
        within=within,
        at=at,
        max_age=max_age,
        min_probability=min_probability,
        mmsi=mmsi,
        ship_type=ship_type,
        min_length=min_length,
    )


def locate(
    reports: Reports,
    model: ModelChoice = registry.DEFAULT,
    *,
    at: Moment | None = None,
    max_age: Duration | None = None,
    mmsi: Ships | None = None,
    ship_type: ShipTypes | None = None,
    min_length: float | None = None,
    regions: bool = False,
) -> pl.DataFrame:
    """Say where every ship is at one moment, however long it has not been heard.

    Args:
        reports: Files, a dataframe or `Tracks`. Give a day or two of all traffic.
        model: A `Model`, a model file or a name. A trained `wake` adds the voyages that it remembers.
        at: The moment, such as `"2024-01-31T12:00"` (UTC if no zone). Later reports are not used.
            By default it is that of the newest report.
        max_age: Ships that have been silent for longer are left out. By default none is.
        mmsi: The ships to locate. The other ships still show where ships go.
        ship_type: Locate only these types, such as `"cargo,tanker"`, or these AIS type codes.
        min_length: Locate only ships that are at least this many metres long.
        regions: Add the smallest area that holds each ship nine times in ten.

    Returns:
        One row per ship: `mmsi, name, time, lat, lon`, and the 90% ellipse as `major_m, minor_m,
            bearing_deg`. The last report is `heard, unheard_s, heard_lat, heard_lon`. `regions` adds
            `geometry`, as WKB in longitude and latitude, and `area_km2`.

    Raises:
        InputError: The reports cannot be read.
        SettingError: An argument is wrong.
        TooLittleDataError: There is no usable report before that moment.

    Example:
        >>> reports = wakecast.read(wakecast.sample_reports(), start="2020-12-07", end="2020-12-07T12:00")
        >>> table = wakecast.locate(reports, at="2020-12-07T14:00")
    """
    return ready_model(model).locate(
        reports,
        at=at,
        max_age=max_age,
        mmsi=mmsi,
        ship_type=ship_type,
        min_length=min_length,
        regions=regions,
    )


def fill(
    reports: Reports,
    model: ModelChoice = registry.DEFAULT,
    *,
    step: Duration = "1m",
    shortest: Duration = "5m",
    longest: Duration = "12h",
    mmsi: Ships | None = None,
    ship_type: ShipTypes | None = None,
    min_length: float | None = None,
) -> pl.DataFrame:
    """Fill the gaps in tracks, along the routes that ships take.

    Args:
        reports: Files, a dataframe or `Tracks`. Give all the traffic, since it shows the routes.
        model: A `Model` or a model file, whose remembered routes are used too.
        step: The time between filled rows. They fall on its whole multiples.
        shortest: Only a silence that is longer than this is a gap.
        longest: A longer silence stays open. At most 12 hours.
        mmsi: Give only these ships. The other ships still show the routes.
        ship_type: Give only these types, such as `"cargo,tanker"`, or these AIS type codes.
        min_length: Give only ships that are at least this many metres long.

    Returns:
        The columns of `Tracks.table`, with `filled`, and the 90% ellipse as `major_m, minor_m,
            bearing_deg`, which is zero for a report. A `track` runs on through its filled gaps.

    Raises:
        InputError: The reports cannot be read.
        SettingError: An argument is wrong, or the table would have more than 15 million rows.
        TooLittleDataError: There is no usable report.
        ModelFileError: The model file cannot be opened.

    Example:
        >>> reports = wakecast.read(wakecast.sample_reports(), start="2020-12-07T20:00")
        >>> wakecast.fill(reports).filter(filled=True)
    """
    return ready_model(model).fill(
        reports,
        step=step,
        shortest=shortest,
        longest=longest,
        mmsi=mmsi,
        ship_type=ship_type,
        min_length=min_length,
    )


def fill_to_file(
    reports: Reports,
    out: PathLike,
    model: ModelChoice = registry.DEFAULT,
    *,
    step: Duration = "1m",
    shortest: Duration = "5m",
    longest: Duration = "12h",
    mmsi: Ships | None = None,
    ship_type: ShipTypes | None = None,
    min_length: float | None = None,
) -> FilledFile:
    """Write the table of `fill` to a Parquet file, without holding it all in memory.

    Args:
        reports: Files, a dataframe or `Tracks`. Give all the traffic, since it shows the routes.
        out: The file to write. Scratch files, of about 100 bytes a report, go beside it.
        model: A `Model` or a model file, whose remembered routes are used too.
        step: The time between filled rows. They fall on its whole multiples.
        shortest: Only a silence that is longer than this is a gap.
        longest: A longer silence stays open. At most 12 hours.
        mmsi: Give only these ships. The other ships still show the routes.
        ship_type: Give only these types, such as `"cargo,tanker"`, or these AIS type codes.
        min_length: Give only ships that are at least this many metres long.

    Returns:
        The path, and counts of the rows and gaps.

    Raises:
        InputError: The reports cannot be read.
        SettingError: An argument is wrong.
        TooLittleDataError: There is no usable report.
        ModelFileError: The model file cannot be opened.
        OutputError: The file cannot be written, or its name does not end in `.parquet`.

    Example:
        >>> reports = wakecast.read(wakecast.sample_reports(), start="2020-12-07T20:00")
        >>> wakecast.fill_to_file(reports, "tracks.parquet").gaps
    """
    request = Request(Limits.parse(step, shortest, longest), mmsi, ShipFilter.parse(ship_type, min_length))
    chosen = ready_model(model)
    return write_filled(reports, out, chosen.cleaning, chosen.memory, request)


def _trained_on(tracks: Tracks, blank: Model, is_repeated: bool) -> Model:
    """The model trained on these tracks, or dead reckoning if that cannot be done."""
    if is_repeated:
        reason = "it would learn the future of the earlier cut-offs: train on older reports, or use wake"
    else:
        try:
            return fit(blank, tracks, Run())
        except TooLittleDataError as error:
            reason = str(error)
    log.warning("Using %s in place of an untrained %s (%s)", registry.BASELINE, blank.name, reason)
    return untrained(registry.BASELINE, blank.timing, blank.cleaning)
