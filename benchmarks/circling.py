"""Made-up traffic, as NMEA."""

import json

import numpy as np
import shapely

KNOT_DEG_S = 1 / 60 / 3600
HEX = np.frombuffer(b"0123456789ABCDEF", np.uint8)
KM_PER_DEG = 111.2
MIDDLE_DEG = 5.0
FIRST_MMSI = 200_000_000
UNITS_PER_DEG = 600_000
ZONE_RADIUS_DEG = 0.03

PAYLOAD_CHARACTERS = 28
BITS_PER_CHARACTER = 6
TIME_DIGITS = 10
TEMPLATE = b"\\c:" + bytes(TIME_DIGITS) + b"*00\\!AIVDM,1,1,,A," + bytes(PAYLOAD_CHARACTERS) + b",0*00\n"
TIME_AT = TEMPLATE.index(b":") + 1
PAYLOAD_AT = TEMPLATE.index(b",A,") + len(b",A,")
# The tag block and the sentence each have a checksum, of the bytes from here up to their star.
CHECKED = ((1, TEMPLATE.index(b"*")), (TEMPLATE.index(b"!") + 1, TEMPLATE.rindex(b"*")))
ARMOUR = np.frombuffer(b"0123456789:;<=>?@ABCDEFGHIJKLMNOPQRSTUVW`abcdefghijklmnopqrstuvw", np.uint8)
# The first bit and the width of each field of message 1.
FIELDS = {
    "type": (0, 6),
    "mmsi": (8, 30),
    "sog": (50, 10),
    "lon": (61, 28),
    "lat": (89, 27),
    "cog": (116, 12),
    "heading": (128, 9),
}


class Fleet:
    """Ships that sail circles of their own, at 6 to 16 knots, within a square."""

    def __init__(self, count: int, across_km: float) -> None:
        random = np.random.default_rng(0)
        across_deg = across_km / KM_PER_DEG
        self.radius_deg = random.uniform(0.1, 0.25, count) * min(across_deg, 0.4)
        self.centre_deg = MIDDLE_DEG + random.uniform(-1, 1, (2, count)) * (across_deg / 2 - self.radius_deg)
        self.speed_kn = random.uniform(6, 16, count)
        self.phase = random.uniform(0, 2 * np.pi, count)
        self.turn_sign = random.choice([-1, 1], count)

    def sentences(self, ships: np.ndarray, time_s: np.ndarray) -> bytes:
        """Message 1, with a tag block. NumPy builds them, so that the sender takes little from the server."""
        turn_rate = self.turn_sign[ships] * self.speed_kn[ships] * KNOT_DEG_S / self.radius_deg[ships]
        angle = self.phase[ships] + turn_rate * np.floor(time_s)
        lat, lon = self.centre_deg[:, ships] + self.radius_deg[ships] * [np.cos(angle), np.sin(angle)]
        course_deg = (np.degrees(angle) + 90 * self.turn_sign[ships]) % 360
        values = {
            "type": np.ones(len(ships)),
            "mmsi": FIRST_MMSI + ships,
            "sog": self.speed_kn[ships] * 10,
            "lon": lon * UNITS_PER_DEG,
            "lat": lat * UNITS_PER_DEG,
            "cog": course_deg * 10,
            "heading": course_deg,
        }
        return _lines(_payloads(values), time_s)


def places_among(across_km: float) -> str:
    """Three zones along the diagonal of a `Fleet`'s square, with every alert on, as GeoJSON."""
    middles_deg = MIDDLE_DEG + np.array([-0.25, 0, 0.25]) * across_km / KM_PER_DEG
    features = [
        {
            "type": "Feature",
            "properties": {"name": f"Zone {number}", "alerts": ["will enter", "entered", "left"]},
            "geometry": shapely.Point(middle_deg, middle_deg).buffer(ZONE_RADIUS_DEG).__geo_interface__,
        }
        for number, middle_deg in enumerate(middles_deg, start=1)
    ]
    return json.dumps({"type": "FeatureCollection", "features": features})


def _payloads(values: dict[str, np.ndarray]) -> np.ndarray:
    bits = np.zeros((len(values["mmsi"]), PAYLOAD_CHARACTERS * BITS_PER_CHARACTER), np.uint8)
    for name, (start, width) in FIELDS.items():
        bits[:, start : start + width] = (
            values[name].astype(np.int64)[:, None] >> np.arange(width)[::-1]
        ) & 1
    place_values = 1 << np.arange(BITS_PER_CHARACTER, dtype=np.uint8)[::-1]
    return ARMOUR[bits.reshape(-1, PAYLOAD_CHARACTERS, BITS_PER_CHARACTER) @ place_values]


def _lines(payloads: np.ndarray, time_s: np.ndarray) -> bytes:
    lines = np.tile(np.frombuffer(TEMPLATE, np.uint8), (len(payloads), 1))
    digits = time_s.astype(np.int64)[:, None] // 10 ** np.arange(TIME_DIGITS)[::-1] % 10
    lines[:, TIME_AT : TIME_AT + TIME_DIGITS] = HEX[digits]
    lines[:, PAYLOAD_AT : PAYLOAD_AT + PAYLOAD_CHARACTERS] = payloads
    for start, star in CHECKED:
        high, low = np.divmod(np.bitwise_xor.reduce(lines[:, start:star], axis=1), len(HEX))
        lines[:, star + 1] = HEX[high]
        lines[:, star + 2] = HEX[low]
    return lines.tobytes()
