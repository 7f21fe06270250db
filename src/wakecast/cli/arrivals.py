"""The command `arrivals`."""

from typing import Annotated

from typer import Option

from wakecast.cli.forecast_options import At, MaxAge, Model, describe_max_age, parse_max_age
from wakecast.cli.options import Files, Json, PlacesFile, PlaceTexts, Reading, given_places
from wakecast.cli.output import say, show_json
from wakecast.cli.results import Results, TableOut
from wakecast.core.clock import say_duration, spell_moment
from wakecast.forecasters.registry import DEFAULT

_TERMINAL_ROWS = 50

Within = Annotated[str, Option(metavar="DURATION", help="How far ahead to look, up to 12h.")]
MinProbability = Annotated[float, Option(metavar="0..1", help="Leave out less probable arrivals.")]


def arrivals(
    files: Files,
    results: Results,
    reading: Reading,
    places: PlacesFile = None,
    place: PlaceTexts = None,
    within: Within = "3h",
    model: Model = DEFAULT,
    out: TableOut = None,
    at: At = None,
    max_age: MaxAge = "auto",
    min_probability: MinProbability = 0.01,
    json: Json = False,
) -> None:
    """Say which ships will reach which places, and when. With no places, use the berths in the traffic."""
    import polars as pl

    from wakecast.pipeline.arrivals import check_probability, parse_within_s
    from wakecast.pipeline.one_call import ready_model
    from wakecast.report import terminal, writing
    from wakecast.report.arrival_board import arrival_board
    from wakecast.tracks.loading import cutoff_of, load_tracks

    within_s = parse_within_s(within)
    check_probability(min_probability)
    if out:
        writing.check_before_work(out, pl.DataFrame, [*files, model], None, places)
    given = given_places(places, place)
    chosen = ready_model(model)
    tracks = load_tracks(reading.open_all_ships(files), chosen.cleaning, at)
    table = chosen.arrivals(
        tracks,
        given,
        within=within,
        at=at,
        max_age=parse_max_age(max_age),
        min_probability=min_probability,
        mmsi=reading.mmsi,
        **results.picks(),
    )
    terminal.log_dropped(tracks.dropped)

    period = f"within {say_duration(within_s)} of {spell_moment(cutoff_of(tracks, at), results.zone)}"
    if out:
        results.write(table, out)
    if json:
        show_json(table)
    elif table.is_empty():
        say(f"No ship that was heard {describe_max_age(max_age)} is likely to arrive {period}.")
    elif not out:
        title = f"Arrivals {period}" if given else f"Where each ship is probably bound, {period}"
        terminal.show([arrival_board(table, title, _TERMINAL_ROWS, results.zone, one_per_ship=not given)])
