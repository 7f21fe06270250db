"""Made-up traffic, as NMEA."""

import numpy as np

KNOT_DEG_S = 1 / 60 / 3600
HEX = np.frombuffer(b"0123456789ABCDEF", np.uint8)


class Fleet:
    """Ships that sail circles of their own, at 6 to 16 knots, within a square."""

    def __init__(self, count: int, across_km: float) -> None:
        random, across_deg = np.random.default_rng(0), across_km / 111.2
        self.radius = random.uniform(0.1, 0.25, count) * min(across_deg, 0.4)
        self.centre = random.uniform(-1, 1, (2, count)) * (across_deg / 2 - self.radius)
        self.knots, self.phase = random.uniform(6, 16, count), random.uniform(0, 2 * np.pi, count)
        self.way = random.choice([-1, 1], count)

    def sentences(self, ships: np.ndarray, time_s: np.ndarray) -> bytes:
        """Message 1, with a tag block. NumPy builds them, so that the sender takes little from the server."""
        angle = self.phase[ships] + self.way[ships] * (self.knots * KNOT_DEG_S / self.radius)[ships] * (
            time_s // 1
        )
        lat, lon = 5 + self.centre[:, ships] + self.radius[ships] * [np.cos(angle), np.sin(angle)]
        course = (np.degrees(angle) + 90 * self.way[ships]) % 360
        fields = {
            (0, 6): 1,
            (8, 30): 200_000_000 + ships,
            (50, 10): self.knots[ships] * 10,
            (61, 28): lon * 600_000,
            (89, 27): lat * 600_000,
            (116, 12): course * 10,
            (128, 9): course,
        }
        bits = np.zeros((len(ships), 168), np.uint8)
        for (start, width), values in fields.items():
            bits[:, start : start + width] = (
                np.asarray(values, np.int64)[..., None] >> np.arange(width)[::-1] & 1
            )
        sixes = bits.reshape(-1, 28, 6) @ (1 << np.arange(6, dtype=np.uint8)[::-1])
        lines = np.tile(
            np.frombuffer(b"\\c:" + b"0" * 10 + b"*00\\!AIVDM,1,1,,A," + b"0" * 28 + b",0*00\n", np.uint8),
            (len(ships), 1),
        )
        lines[:, 3:13] = 48 + time_s.astype(np.int64)[:, None] // 10 ** np.arange(10)[::-1] % 10
        lines[:, 31:59] = sixes + 48 + 8 * (sixes > 39)
        for start, star in ((1, 13), (18, 61)):
            checksum = np.bitwise_xor.reduce(lines[:, start:star], axis=1)
            lines[:, star + 1], lines[:, star + 2] = HEX[checksum >> 4], HEX[checksum & 15]
        return lines.tobytes()
