"""A forecaster with everything around it that turns raw reports into forecasts."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import polars as pl

from wakecast.arriving.model import ArrivalModel
from wakecast.collision.network import restore_odds
from wakecast.core.arrays import Arrays, Floats
from wakecast.core.clock import Duration, Moment, spell_duration, spell_moment
from wakecast.core.errors import ModelFileError, SettingError, first_line
from wakecast.core.timing import Timing
from wakecast.filling.archive import Request
from wakecast.filling.rows import Limits
from wakecast.forecasters import registry
from wakecast.forecasters.protocol import Forecaster
from wakecast.io.files.atomic import PathLike
from wakecast.io.selection import Ships
from wakecast.io.ship_filter import ShipFilter, ShipTypes
from wakecast.leaving.model import LeavingModel
from wakecast.longrange.model import LongRangeModel
from wakecast.longrange.voyages import VoyageMemory
from wakecast.memory.merging import merged, to_minutes
from wakecast.memory.passages import Passages
from wakecast.pipeline.archive import read_archive
from wakecast.pipeline.arrivals import (
    LEAST_PROBABILITY,
    arrival_table,
    check_probability,
    parse_within_s,
    places_for,
)
from wakecast.pipeline.attention import Attention, attention_of
from wakecast.pipeline.bound.destination import DestinationLike, read_destination
from wakecast.pipeline.bound.predictor import BoundPredictor
from wakecast.pipeline.cutoffs import Cutoffs
from wakecast.pipeline.filled import filled_table
from wakecast.pipeline.locating import located_table
from wakecast.pipeline.long_range import near_model, predictor_for
from wakecast.pipeline.model_file import StoredModel, read_model, write_model
from wakecast.pipeline.prediction import Prediction
from wakecast.pipeline.predictor import Predictor
from wakecast.pipeline.retiming import asked_timing, retimed_model
from wakecast.pipeline.summary import TrainingRecord
from wakecast.places.reading import PlacesLike, read_places
from wakecast.tracks.cleaning import Cleaning
from wakecast.tracks.loading import Reports, load_tracks


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    """A forecaster with its rules of cleaning, its route memory and its calibration.

    `wakecast.train` and `wakecast.load` make one.

    Attributes:
        name: One of `wakecast.models()`.
        forecaster: The forecaster itself, with its `settings`.
        cleaning: The rules by which it makes tracks of reports.
        memory: The passages that it remembers, if it uses any.
        stretch: How much calibration lengthens the ellipses: `[state, step, axis]`.
        record: The period and size of its training data, and its error on validation.
        region_levels: What calibration found for the regions, so that they hold nine ships in ten.
        leaving: Says which stopped ships leave. Only `wake` has it; other models keep them in place.
        arriving: Says when ships reach places, if training tuned that. With None, the base weights do.
        curve: The numbers in `losses`, as `[epoch, 3]`.
        passing: The weights that give the odds of a close pass, if training tuned them.
        voyages: The whole voyages that it remembers, for `locate` and for forecasts past three hours.
        long_range: Weighs those voyages, if training tuned that. With None, the base weights do.
    """

    name: str
    forecaster: Forecaster
    cleaning: Cleaning
    memory: Passages | None = None
    stretch: Floats | None = None
    record: TrainingRecord | None = None
    region_levels: Floats | None = None
    leaving: LeavingModel | None = None
    arriving: ArrivalModel | None = None
    curve: Floats | None = None
    passing: Arrays | None = None
    voyages: VoyageMemory | None = None
    long_range: LongRangeModel | None = None

    def __repr__(self) -> str:
        trained = f"trained until {spell_moment(self.record.end_s)}" if self.record else "untrained"
        return f"Model({self.name!r}, horizon {spell_duration(self.timing.horizon_s)}, {trained})"

    @property
    def timing(self) -> Timing:
        """Its horizon, step and history."""
        return self.forecaster.timing

    @property
    def losses(self) -> pl.DataFrame:
        """Its loss curves: a row per `epoch`, with the `training_loss` and the `validation_score`.

        It is empty if no network was trained, or if the model's file is from before they were kept.
        """
        columns = ("epoch", "training_loss", "validation_score")
        table = pl.DataFrame(self.curve, dict.fromkeys(columns, pl.Float64), orient="row")
        return table.cast({"epoch": pl.Int64})

    def predict(
        self,
        reports: Reports,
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
            horizon: How far ahead to forecast, by default the model's own horizon. `wake` goes up to
                24 hours, and the others to 3 hours or their own horizon.
            step: The time between forecast positions. By default the model's own.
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

        Example:
            >>> reports = wakecast.read(wakecast.sample_reports(), start="2020-12-07")
            >>> model = wakecast.train(reports, "routes")
            >>> table = model.predict(reports, at="2020-12-07T14:00")
        """
        prediction = self.forecast(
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
        return prediction.table

    def forecast(
        self,
        reports: Reports,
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
            horizon: How far ahead to forecast, by default the model's own horizon. `wake` goes up to
                24 hours, and the others to 3 hours or their own horizon.
            step: The time between forecast positions. By default the model's own.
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

        Example:
            >>> reports = wakecast.read(wakecast.sample_reports(), start="2020-12-07")
            >>> model = wakecast.train(reports, "routes")
            >>> wakecast.write(model.forecast(reports, at="2020-12-07T14:00"), "map.html")
        """
        model = retimed_model(self, asked_timing(self, horizon, step))
        destination = None if to is None else read_destination(to)
        cutoffs = Cutoffs.parse(at, max_age, every, mmsi, ShipFilter.parse(ship_type, min_length))
        selection = cutoffs.select(load_tracks(reports, self.cleaning, at))
        if destination is None:
            predictor = predictor_for(model, selection.tracks)
        else:
            plain = Predictor.of(model, selection.tracks)
            predictor = BoundPredictor.to(destination, plain, selection.cutoff_s)
        prediction = predictor.prediction(selection.cases, selection.cutoff_s, every is not None, mpc)
        return dataclasses.replace(prediction, asked=selection.asked, destination=destination)

    def arrivals(
        self,
        reports: Reports,
        places: PlacesLike | None = None,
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

        Example:
            >>> reports = wakecast.read(wakecast.sample_reports(), start="2020-12-07")
            >>> model = wakecast.train(reports, "routes")
            >>> table = model.arrivals(reports, {"Narrows": (40.606, -74.045)}, at="2020-12-07T14:00")
        """
        within_s = parse_within_s(within)
        check_probability(min_probability)
        cutoffs = Cutoffs.parse(at, max_age, None, mmsi, ShipFilter.parse(ship_type, min_length))
        given = None if places is None else read_places(places)
        selection = cutoffs.select(load_tracks(reports, self.cleaning, at))
        predictor = Predictor.of(self, selection.tracks)
        asked = places_for(predictor, given, selection.cutoff_s)
        return arrival_table(predictor, selection.cases, asked, within_s, min_probability)

    def fill(
        self,
        reports: Reports,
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

        Example:
            >>> reports = wakecast.read(wakecast.sample_reports(), start="2020-12-07T20:00")
            >>> table = wakecast.train(reports, "routes").fill(reports)
        """
        request = Request(
            Limits.parse(step, shortest, longest), mmsi, ShipFilter.parse(ship_type, min_length)
        )
        return filled_table(reports, self.cleaning, self.memory, request)

    def attention(
        self,
        reports: Reports,
        *,
        at: Moment | None = None,
        max_age: Duration | None = "auto",
        every: Duration | None = None,
        mmsi: Ships | None = None,
        ship_type: ShipTypes | None = None,
        min_length: float | None = None,
    ) -> Attention:
        """Say which steps of the past, features, neighbours or passages each moving ship's forecast weighs.

        Args:
            reports: Files, a dataframe or `Tracks`. Give up to a few hours of all traffic.
            at: The cut-off, as for `predict`. By default it is the newest report.
            max_age: Ships that were silent for longer at the cut-off are left out. None keeps all.
                `"auto"` is 10 minutes, or up to 4 hours for a ship that is heard rarely.
            every: Repeat at each multiple of this duration up to the cut-off.
            mmsi: The ships to ask about. The other ships still serve as neighbours and route memory.
            ship_type: Ask only about these types, such as `"cargo,tanker"`, or these AIS type codes.
            min_length: Ask only about ships that are at least this many metres long.

        Returns:
            The labelled weights, with a `table` and a `plot`.

        Raises:
            InputError: The reports cannot be read.
            SettingError: The model has no attention, an argument is wrong, or there would be more than 20
                million weights.
            TooLittleDataError: No ship is moving at the cut-off.

        Example:
            >>> attention = wakecast.load("harbour.wake").attention("today.csv")  # doctest: +SKIP
            >>> attention.plot().savefig("attention.pdf")  # doctest: +SKIP
        """
        cutoffs = Cutoffs.parse(at, max_age, every, mmsi, ShipFilter.parse(ship_type, min_length))
        selection = cutoffs.select(load_tracks(reports, self.cleaning, at))
        return attention_of(Predictor.of(self, selection.tracks), selection.cases)

    def locate(
        self,
        reports: Reports,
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
            >>> reports = wakecast.read(wakecast.sample_reports(), start="2020-12-07T10:00")
            >>> table = wakecast.train(reports, "routes").locate(reports, at="2020-12-07T14:00")
        """
        cutoffs = Cutoffs.parse(at, max_age, None, mmsi, ShipFilter.parse(ship_type, min_length))
        selection = cutoffs.select(load_tracks(reports, self.cleaning, at))
        return located_table(Predictor.of(near_model(self), selection.tracks), selection.cases, regions)

    def remember(self, reports: Reports) -> Model:
        """Add traffic to the route memory, without training again.

        The memory holds at most four million minutes of sailing. Past that, it forgets the oldest passages
        of the busiest waters.

        Args:
            reports: Files, a dataframe or `Tracks`. Traffic that it knows already is kept once.

        Returns:
            A new model. This one does not change.

        Raises:
            InputError: The reports cannot be read.
            SettingError: The model has no route memory.

        Example:
            >>> reports = wakecast.read(wakecast.sample_reports(), start="2020-12-07")
            >>> model = wakecast.train(reports, "routes")
            >>> model = model.remember(wakecast.read(wakecast.sample_reports(), end="2020-12-02"))
        """
        if not self.forecaster.needs.passages:
            raise SettingError(f"{self.name} has no route memory: train it again on all the traffic")
        archive = read_archive(reports, self.cleaning, self.forecaster)
        added = archive.memory or Predictor.of(self, archive.tracks).builder.recent
        minutes = [to_minutes(memory) for memory in (self.memory, added) if memory]
        voyages = [memory.fixes for memory in (self.voyages, archive.voyages) if memory is not None]
        return dataclasses.replace(self, memory=merged(minutes), voyages=VoyageMemory.merged(voyages))

    def save(self, path: PathLike) -> None:
        """Write the model to one file. With a route memory, that file holds tracks from the training data.

        Args:
            path: The file, such as `harbour.wake`.

        Raises:
            OutputError: The file cannot be written, or holds reports.

        Example:
            >>> reports = wakecast.read(wakecast.sample_reports(), start="2020-12-07")
            >>> model = wakecast.train(reports, "routes")
            >>> model.save("harbour.wake")
        """
        parts = {
            "forecaster": self.forecaster.state(),
            "memory": {} if self.memory is None else self.memory.state(),
            "ellipses": {} if self.stretch is None else {"stretch": self.stretch},
            "regions": {} if self.region_levels is None else {"levels": self.region_levels},
            "leaving": {} if self.leaving is None else self.leaving.state(),
            "arriving": {} if self.arriving is None else self.arriving.weights,
            "losses": {} if self.curve is None else {"curve": self.curve},
            "passing": self.passing or {},
            "voyages": self.voyages.state() if self.voyages else {},
            "long_range": {} if self.long_range is None else self.long_range.state(),
        }
        write_model(path, StoredModel(header_of(self), parts))


def load(path: PathLike) -> Model:
    """Open a model file of this or any earlier release. No code in it is run.

    Args:
        path: A file that `Model.save` or `wakecast train` wrote.

    Returns:
        The model.

    Raises:
        ModelFileError: The file is missing or damaged, or needs a newer wakecast, a plug-in or PyTorch.

    Example:
        >>> wakecast.train(wakecast.sample_reports(), "kalman").save("harbour.wake")
        >>> model = wakecast.load("harbour.wake")
    """
    try:
        return _restore(read_model(path))
    except ModelFileError:
        raise
    except (KeyError, IndexError, TypeError, ValueError, RuntimeError) as error:
        raise ModelFileError(f"cannot open {path}: {first_line(error)}") from None


def header_of(model: Model) -> dict[str, Any]:
    """Everything but the arrays, as JSON values."""
    return {
        "name": model.name,
        "timing": dataclasses.asdict(model.timing),
        "cleaning": dataclasses.asdict(model.cleaning),
        "settings": dataclasses.asdict(model.forecaster.settings),
        "record": dataclasses.asdict(model.record) if model.record else None,
    }


def base_leaving(name: str) -> LeavingModel | None:
    """The baselines and the papers' models are measured as they were published, with no ship leaving."""
    return LeavingModel.base() if name == registry.DEFAULT else None


def _restore(stored: StoredModel) -> Model:
    header, parts = stored
    name = header["name"]
    if not registry.is_model(name):
        raise ValueError(f"it holds the model {name!r}, which needs a newer wakecast or a plug-in")
    forecaster = registry.create(name, Timing(**header["timing"]), header["settings"])
    forecaster.restore(parts.get("forecaster", {}))
    return Model(
        name=name,
        forecaster=forecaster,
        cleaning=Cleaning(**header["cleaning"]),
        memory=Passages.restore(parts["memory"]) if "memory" in parts else None,
        stretch=parts["ellipses"]["stretch"] if "ellipses" in parts else None,
        record=TrainingRecord(**header["record"]) if header["record"] else None,
        region_levels=parts["regions"]["levels"] if "regions" in parts else None,
        leaving=LeavingModel.restore(parts["leaving"]) if "leaving" in parts else base_leaving(name),
        arriving=ArrivalModel.restore(parts["arriving"]) if "arriving" in parts else None,
        curve=parts["losses"]["curve"] if "losses" in parts else None,
        passing=restore_odds(parts["passing"]) if "passing" in parts else None,
        voyages=VoyageMemory.restore(parts["voyages"]) if "voyages" in parts else None,
        long_range=LongRangeModel.restore(parts["long_range"]) if "long_range" in parts else None,
    )
