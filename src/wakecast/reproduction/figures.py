"""The papers' figures, drawn from the first seed. Tracks and cases are drawn at random, never picked."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas

from wakecast.core.arrays import Bools, Floats, Ints
from wakecast.core.geodesy import wrap_180
from wakecast.core.history import FIELDS, LAT, LON
from wakecast.forecasters.papers.shared.gaussian import sample_errors_m
from wakecast.forecasters.papers.shared.ship_frame import frames_of, path_of
from wakecast.report.plots import COLOURS, figure_of, new_axes
from wakecast.reproduction.declarations import Figure
from wakecast.reproduction.metrics import DISTANCE, Metric
from wakecast.reproduction.scores import Scores
from wakecast.reproduction.subjects import HeldOutCases
from wakecast.training.run import Epoch

_TRUTH: dict[str, Any] = {"color": "black", "linewidth": 2, "label": "truth"}
_BAR_COLOUR = "#b9d3e6"
_BARS_MARGIN_IN = 1.2
_BAR_HEIGHT_IN = 0.26
_LEGEND_POINTS = 8
_MAX_TRACKS = 2
_DENSITY_SAMPLES = 400


def bars(metric: Metric) -> Figure:
    """A bar for each arm's mean, and a dot for each seed."""

    def draw(scores: Scores) -> list[Axes]:
        axes = new_axes("Mean, and each seed", metric.name, "")
        figure_of(axes).set_figheight(_BARS_MARGIN_IN + _BAR_HEIGHT_IN * len(scores.labels))
        for row, label in enumerate(scores.labels):
            by_seed = scores.values(label, metric)
            axes.barh(row, by_seed.mean(), color=_BAR_COLOUR)
            axes.plot(by_seed, np.full(len(by_seed), row), ".", color="black", markersize=4)
        axes.set_yticks(range(len(scores.labels)), scores.labels)
        axes.invert_yaxis()
        return [axes]

    return draw


def tracks(*labels: str, motion: str | None = None) -> Figure:
    """A stretch of track from each part of the test, with the last step of each forecast made along it."""

    def draw(scores: Scores) -> list[Axes]:
        subject, cases = _first_subject(scores)
        wanted = np.ones(len(cases.rows), bool)
        if motion is not None:
            wanted = (cases.kinds["motion"] == motion).to_numpy()
        part = cases.kinds["part"].to_numpy()
        has_parts = len(np.unique(part)) > 1

        charts = []
        for number in np.unique(part[wanted])[:_MAX_TRACKS]:
            stretch = _random_stretch(cases.block, wanted & (part == number))
            title = [subject]
            if has_parts:
                title.append(f"test part {number}")
            if motion is not None:
                title.append(motion)
            axes = new_axes(", ".join(title), "longitude", "latitude")
            _draw_last_steps(axes, scores, labels, stretch)
            axes.set_aspect(1 / np.cos(np.radians(cases.past[stretch[0], -1, LAT])), "datalim")
            axes.ticklabel_format(useOffset=False)
            axes.locator_params(nbins=5)
            charts.append(axes)
        return charts

    return draw


def tracks_in_time(*labels: str) -> Figure:
    """As `tracks`, with time as a third axis."""

    def draw(scores: Scores) -> list[Axes]:
        _, cases = _first_subject(scores)
        stretch = _random_stretch(cases.block, np.ones(len(cases.rows), bool))
        time_s = cases.kinds["time_s"].to_numpy()[stretch]
        axes = Canvas(figsize=(6, 4.4), layout="constrained").add_subplot(projection="3d")
        axes.set(xlabel="longitude", ylabel="latitude", zlabel="minutes", title="The same track, in time")
        _draw_last_steps(axes, scores, labels, stretch, minutes=(time_s - time_s[0]) / 60)
        axes.ticklabel_format(useOffset=False)
        axes.locator_params(nbins=4)
        axes.set_box_aspect(None, zoom=0.85)
        return [axes]

    return draw


def densities(label: str, *corrected: str) -> Figure:
    """For one case of each motion: samples from the Gaussians, their means, and the corrected paths."""

    def draw(scores: Scores) -> list[Axes]:
        subject, cases = _first_subject(scores)
        outcome = scores.first_seed(subject, label)
        assert outcome.spread_m is not None
        random = np.random.default_rng(0)
        colours = [COLOURS[0], *COLOURS[2:]]

        charts = []
        for motion in scores.groups("motion"):
            case = random.choice(np.flatnonzero(cases.kinds["motion"] == motion), 1)
            frames = frames_of(cases.past[case])
            [mean_m] = path_of(outcome.forecast[case], frames)
            [past_m] = path_of(cases.past[case], frames)
            [truth_m] = path_of(outcome.truth[case], frames)
            standard_normal = random.normal(size=(_DENSITY_SAMPLES, *mean_m.shape))
            samples_m = np.concatenate(mean_m + sample_errors_m(outcome.spread_m[case], standard_normal))

            axes = new_axes(f"A case of motion: {motion}", "metres ahead", "metres to starboard")
            axes.hexbin(*samples_m.T, gridsize=24, cmap="Blues", mincnt=1, linewidths=0, rasterized=True)
            axes.plot(*past_m.T, color="grey", label="past")
            axes.plot(*truth_m.T, **_TRUTH)
            for name, colour in zip((label, *corrected), colours, strict=False):
                [path_m] = path_of(scores.first_seed(subject, name).forecast[case], frames)
                axes.plot(*path_m.T, color=colour, label=name)
            axes.set_aspect(1, "datalim")
            axes.invert_yaxis()
            axes.legend(fontsize=_LEGEND_POINTS)
            charts.append(axes)
        return charts

    return draw


def loss_curves(*labels: str) -> Figure:
    """For each subject, the losses by epoch."""

    def draw(scores: Scores) -> list[Axes]:
        charts = []
        for subject in scores.cases:
            axes = new_axes(f"Loss on {subject}: validation, and training dotted", "epoch", "loss")
            for label, colour in zip(labels, COLOURS, strict=False):
                curve = np.reshape(scores.first_seed(subject, label).curve, (-1, len(Epoch._fields)))
                epochs, training, validation = curve.T
                axes.plot(epochs, validation, color=colour, label=label)
                axes.plot(epochs, training, ":", color=colour)
            axes.set_yscale("log")
            axes.legend(fontsize=_LEGEND_POINTS)
            charts.append(axes)
        return charts

    return draw


def features(*labels: str) -> Figure:
    """Each feature over the steps of one forecast."""

    def draw(scores: Scores) -> list[Axes]:
        subject, cases = _first_subject(scores)
        case = np.random.default_rng(0).integers(len(cases.rows))
        truth = scores.first_seed(subject, labels[0]).truth[case]
        steps = np.arange(1, len(truth) + 1)

        charts = []
        for field in np.flatnonzero(np.isfinite(truth).any(axis=0)):
            axes = new_axes(f"{FIELDS[field]} on {subject}", "step", FIELDS[field])
            axes.plot(steps, truth[:, field], **_TRUTH)
            for label, colour in zip(labels, COLOURS, strict=False):
                forecast = scores.first_seed(subject, label).forecast[case]
                axes.plot(steps, forecast[:, field], color=colour, label=label)
            axes.ticklabel_format(useOffset=False)
            axes.legend(fontsize=_LEGEND_POINTS)
            charts.append(axes)
        return charts

    return draw


def precision_lost(full: str, *ablations: str) -> Figure:
    """DQE-STIEN's PRR: an ablation's mean distance over the full model's, less one."""

    def draw(scores: Scores) -> list[Axes]:
        def by_ship(label: str) -> Floats:
            return np.array([scores.values(label, DISTANCE, ship).mean() for ship in scores.cases])

        axes = new_axes("PRR on each ship", "per cent worse than the full model", "")
        axes.axvline(0, color="black", linewidth=0.8)
        tried = [label for label in ablations if label in scores.labels]
        for row, label in enumerate(tried):
            ratios = by_ship(label) / by_ship(full)
            axes.plot(100 * (ratios - 1), np.full(len(ratios), row), "D", color=COLOURS[1], alpha=0.7)
        axes.set_yticks(range(len(tried)), tried)
        return [axes]

    return draw


def _first_subject(scores: Scores) -> tuple[str, HeldOutCases]:
    return next(iter(scores.cases.items()))


def _random_stretch(block: Ints, wanted: Bools) -> Ints:
    """The wanted cases of one block. Long blocks are much likelier, since a few cases make no line."""
    weights = np.bincount(block[wanted]) ** 2
    drawn = np.random.default_rng(0).choice(len(weights), p=weights / weights.sum())
    return np.flatnonzero(wanted & (block == drawn))


def _draw_last_steps(
    axes: Axes, scores: Scores, labels: Sequence[str], stretch: Ints, minutes: Floats | None = None
) -> None:
    subject, _ = _first_subject(scores)
    truth = scores.first_seed(subject, labels[0]).truth[stretch, -1]

    def coordinates(fixes: Floats) -> list[Floats]:
        # So that a track across 180 degrees is in one piece.
        lon = truth[0, LON] + wrap_180(fixes[:, LON] - truth[0, LON])
        if minutes is None:
            return [lon, fixes[:, LAT]]
        return [lon, fixes[:, LAT], minutes]

    axes.plot(*coordinates(truth), **_TRUTH)
    for label, colour in zip(labels, COLOURS, strict=False):
        last_steps = scores.first_seed(subject, label).forecast[stretch, -1]
        axes.plot(*coordinates(last_steps), ".-", color=colour, linewidth=0.8, markersize=3, label=label)
    axes.legend(fontsize=_LEGEND_POINTS)
