"""Made-up distributions of a ship's position, whose smallest 90% areas are known."""

import numpy as np


def winding(along_m, side=1):
    return np.stack([along_m, side * 900 * np.sin(along_m / 1100)], axis=-1)


def blobs(name):
    """Each distribution is a sum of round Gaussians: their shares, centres and standard deviations."""
    along_m = np.linspace(0, 6500, 260)
    pace = np.exp(-0.5 * ((along_m - 4000) / 1800) ** 2)
    channel = (pace / pace.sum(), winding(along_m), 50)
    fork = (np.full(120, 1 / 120), winding(np.linspace(3456, 6500, 120), side=-1), 50)
    thread_m = np.linspace(0, 6500, 700)
    thread = (np.full(700, 1 / 700), winding(thread_m), 15)
    berth = (np.ones(1), np.array([[1500.0, 1300.0]]), 15)
    scatter = (np.ones(1), np.array([[3000.0, 0.0]]), 2500)
    far_away = (np.ones(1), np.array([[300_000.0, 200_000.0]]), 100)
    parts = {
        "open sea": [(1, scatter)],
        "channel": [(1, channel)],
        "thread": [(1, thread)],
        "port": [(0.55, channel), (0.25, fork), (0.15, berth), (0.05, scatter)],
        "unsure": [(0.6, channel), (0.15, berth), (0.25, scatter)],
        "may leave": [(0.7, berth), (0.27, channel), (0.03, scatter)],
        "outlier": [(0.998, channel), (0.002, far_away)],
    }[name]
    shares = np.concatenate([share * part[0] for share, part in parts])
    centres_m = np.concatenate([part[1] for _, part in parts])
    sigmas_m = np.concatenate([np.full(len(part[0]), part[2]) for _, part in parts])
    return shares, centres_m, sigmas_m


def draw(name, count, random):
    shares, centres_m, sigmas_m = blobs(name)
    chosen = random.choice(len(shares), count, p=shares)
    return centres_m[chosen] + sigmas_m[chosen, None] * random.normal(size=(count, 2))


def best_area_m2(name, coverage=0.9):
    """The area where the density is highest is the mean of one over the density, over draws inside it."""
    shares, centres_m, sigmas_m = blobs(name)
    points_m = draw(name, 8000, np.random.default_rng(0))
    squared_m2 = ((points_m[:, None] - centres_m) ** 2).sum(axis=-1)
    density = np.exp(-squared_m2 / (2 * sigmas_m**2)) @ (shares / (2 * np.pi * sigmas_m**2))
    return np.sort(1 / density[density > 0])[: int(coverage * len(density))].sum() / len(density)
