"""Made-up traffic whose right answers can be worked out by hand."""

import datetime as dt
import functools
import operator

import numpy as np
import polars as pl
import pyais
import shapely

from wakecast.places.reading import read_places

START = dt.datetime(2024, 3, 1, tzinfo=dt.UTC)
DEGREE_M = 6_371_008.8 * np.pi / 180
KNOT = 1852 / 3600


def minute(count):
    return START + dt.timedelta(minutes=count)


def reports(seconds, north_m, east_m=0.0, *, mmsi=1, origin=(50.0, 4.0), **columns):
    """Reports at metres north and east of an origin."""
    seconds, north_m, east_m = np.broadcast_arrays(np.array(seconds, float), north_m, east_m)
    lat = origin[0] + north_m / DEGREE_M
    lon = origin[1] + east_m / (DEGREE_M * np.cos(np.radians((lat + origin[0]) / 2)))
    table = pl.DataFrame({"time": [START + dt.timedelta(seconds=s) for s in seconds], "lat": lat})
    columns = {name: pl.lit(v) if np.isscalar(v) else pl.Series(v) for name, v in columns.items()}
    return table.select(
        pl.lit(mmsi, pl.String if isinstance(mmsi, str) else pl.Int64).alias("mmsi"),
        pl.all(),
        lon=(lon + 180) % 360 - 180,
        **columns,
    )


def straight(minutes, *, knots=10.0, course=0.0, begin=0, **options):
    """A report a minute on a steady course."""
    run_m = np.arange(minutes + 1) * 60 * knots * KNOT
    north_m = run_m * np.cos(np.radians(course))
    east_m = run_m * np.sin(np.radians(course))
    return reports((begin + np.arange(minutes + 1)) * 60, north_m, east_m, sog=knots, cog=course, **options)


def round_the_bend(*, mmsi, begin=0.0, knots=10.0, offset_m=0.0, every_s=60.0, origin=(50.0, 4.0), side=1):
    """North for 6 km, a quarter circle of 1 km to starboard, then east for 6 km; or with side -1, west."""
    seconds = np.arange(0, 13_500 / (knots * KNOT), every_s)
    run_m = seconds * knots * KNOT
    angle = np.clip((run_m - 6000) / 1000, 0, np.pi / 2)
    north_m = np.minimum(run_m, 6000) + 1000 * np.sin(angle) + offset_m
    east_m = 1000 * (1 - np.cos(angle)) + np.maximum(run_m - 6000 - 500 * np.pi, 0) + offset_m
    motion = {"sog": knots, "cog": side * np.degrees(angle) % 360, "vessel_type": 70 + 10 * (mmsi % 2)}
    return reports(seconds + begin * 60, north_m, side * east_m, mmsi=mmsi, origin=origin, **motion)


def fairway(ships=60, *, first=0, origin=(50.0, 4.0)):
    """A ship round the bend every ten minutes, and one that lies at anchor throughout."""
    random = np.random.default_rng(first)
    passing = [
        round_the_bend(
            mmsi=200 + ship,
            begin=10 * ship + int(random.integers(60)) / 60,
            knots=round(random.uniform(8, 12), 1),
            offset_m=random.normal(0, 30),
            origin=origin,
        )
        for ship in range(first, first + ships)
    ]
    seconds = np.arange(600 * first, 600 * (first + ships), 180)
    swing_m = random.normal(0, 4, (2, len(seconds)))
    anchored = reports(seconds, *swing_m - 900, mmsi=9, origin=origin, sog=0.1, cog=77.0, vessel_type=30)
    return pl.concat([*passing, anchored])


def meeting(course, *, miss_m=0.0, knots=(10.0, 10.0), minutes=20, until=30, origin=(50.0, 4.0), ids=(1, 2)):
    """A ship bound north and one on `course`, that are `miss_m` apart abeam after so many minutes."""
    seconds = np.arange(0, until * 60 + 1, 30)
    ships = []
    for mmsi, speed, bearing, aside_m in zip(ids, knots, (0.0, course), (0.0, miss_m), strict=True):
        run_m = (seconds - 60 * minutes) * speed * KNOT
        north_m = run_m * np.cos(np.radians(bearing))
        east_m = run_m * np.sin(np.radians(bearing)) + aside_m
        ships.append(reports(seconds, north_m, east_m, mmsi=mmsi, origin=origin, sog=speed, cog=bearing))
    return pl.concat(ships)


def beacon(minutes=5, *, mmsi=972000001, status=14, **options):
    """A distress beacon that drifts north from 50.05 N, 4.02 E."""
    return straight(minutes, knots=0.8, mmsi=mmsi, status=status, origin=(50.05, 4.02), **options)


def write_land(folder, *polygons):
    """A GeoJSON file of these Shapely polygons."""
    path = folder / "land.geojson"
    path.write_text(shapely.to_geojson(shapely.GeometryCollection(polygons)))
    return path


def as_nmea(table, stamped=True, own=()):
    """Position reports as a receiver sends them, in order of time. `own` are the ships that it is on."""
    lines = []
    for row in table.sort("time").iter_rows(named=True):
        fields = {
            "type": 1,
            "mmsi": row["mmsi"],
            "lat": row["lat"],
            "lon": row["lon"],
            "speed": row["sog"],
            "course": round(row["cog"], 1),
            "heading": 511,
            "status": row.get("status") or 0,
        }
        kind = "VDO" if row["mmsi"] in own else "VDM"
        [sentence] = pyais.encode_dict(fields, talker_id="AI", sentence_type=kind)
        prefix = _tag_block(row["time"]) if stamped else ""
        lines.append(f"{prefix}{sentence}\r\n")
    return "".join(lines).encode()


def _tag_block(time):
    tag = f"c:{time.timestamp():.0f}"
    checksum = functools.reduce(operator.xor, tag.encode())
    return f"\\{tag}*{checksum:02X}\\"


def apart_m(a, b):
    """Great-circle metres between the rows of two tables, worked out apart from the package."""
    lat_a, lon_a = np.radians(a.select("lat", "lon").to_numpy()).T
    lat_b, lon_b = np.radians(b.select("lat", "lon").to_numpy()).T
    half = np.sin((lat_b - lat_a) / 2) ** 2 + np.cos(lat_a) * np.cos(lat_b) * np.sin((lon_b - lon_a) / 2) ** 2
    return 2 * np.degrees(np.arcsin(np.sqrt(half))) * DEGREE_M


def error_m(forecast, truth):
    """Metres between each forecast step and the report of that ship at that time, where there is one."""
    pairs = forecast.join(truth.select("mmsi", "time", true_lat="lat", true_lon="lon"), on=["mmsi", "time"])
    return apart_m(pairs, pairs.select(lat="true_lat", lon="true_lon"))


def zone(south_m, north_m, *, name="Basin", kind="zone", alerts=(), origin=(50.0, 4.0)):
    """A place across the way of a ship that sails north from the origin."""
    lat, lon = origin
    box = shapely.box(lon - 0.03, lat + south_m / DEGREE_M, lon + 0.03, lat + north_m / DEGREE_M)
    properties = {"name": name, "kind": kind, "alerts": alerts}
    [place] = read_places({"type": "Feature", "properties": properties, "geometry": box.__geo_interface__})
    return place
