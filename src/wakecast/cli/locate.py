"""The command `locate`."""

from typing import Annotated

from typer import Option

from wakecast.cli.forecast_options import Model, parse_max_age
from wakecast.cli.options import Files, Json, Reading
from wakecast.cli.output import show_json
from wakecast.cli.results import Results, TableOrMapOut
from wakecast.core.clock import spell_moment
from wakecast.core.errors import TooLittleDataError
from wakecast.forecasters.registry import DEFAULT

_TERMINAL_ROWS = 50

At = Annotated[
    str | None,
    Option(
        metavar="TIME",
        help="The moment to locate the ships at. Later reports are ignored.",
        show_default="the newest report",
    ),
]
MaxAge = Annotated[
    str, Option(metavar="DURATION|none", help="Leave out ships whose last report is older than this.")
]
Regions = Annotated[
    bool,
    Option(
        "--regions",
        help="Add the area that holds each ship 9 times in 10. A map always shows it.",
    ),
]


def locate(
    files: Files,
    results: Results,
    reading: Reading,
    model: Model = DEFAULT,
    out: TableOrMapOut = None,
    at: At = None,
    max_age: MaxAge = "none",
    regions: Regions = False,
    json: Json = False,
) -> None:
    """Say where every ship is at one moment, however long it has not been heard."""
    from wakecast.pipeline.one_call import ready_model
    from wakecast.report import terminal, writing
    from wakecast.report.events import Events
    from wakecast.report.geojson import as_records
    from wakecast.report.locations import location_list, with_regions_to_search
    from wakecast.tracks.loading import cutoff_of, load_tracks

    if out:
        writing.check_before_work(out, Events, [*files, model], None)
    chosen = ready_model(model)
    tracks = load_tracks(reading.open_all_ships(files), chosen.cleaning, at)
    table = chosen.locate(
        tracks,
        at=at,
        max_age=parse_max_age(max_age),
        mmsi=reading.mmsi,
        regions=regions,
        **results.picks(),
    )
    if table.is_empty():
        moment = spell_moment(cutoff_of(tracks, at), results.zone)
        raise TooLittleDataError(f"no such ship was heard in time before {moment}: change --at or --max-age")
    terminal.log_dropped(tracks.dropped)

    if out:
        needs_regions = writing.is_page(out) and not regions
        shown = with_regions_to_search(table, chosen, tracks) if needs_regions else table
        results.write(shown, out, reports=tracks)
    if json:
        show_json(as_records(table))
    elif not out:
        terminal.show([location_list(table, _TERMINAL_ROWS, results.zone)])
