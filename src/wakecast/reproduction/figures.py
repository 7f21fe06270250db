"""The papers' figures, drawn from the first seed. Tracks and cases are drawn at random, never picked."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas

from wakecast.core.arrays import Floats, Ints
from wakecast.core.geodesy import wrap_180
from wakecast.core.history import FIELDS, LAT, LON
from wakecast.forecasters.papers.shared.frame import deviations
from wakecast.forecasters.papers.shared.ship_frame import frames_of, path_of
from wakecast.report.plots import COLOURS, figure_of, new_axes, to_svg
from wakecast.reproduction.declarations import Figure
from wakecast.reproduction.findings import Finding
from wakecast.reproduction.metrics import DISTANCE, Metric

_TRUTH: dict[str, Any] = {"color": "black", "linewidth": 2, "label": "truth"}
_MOST_TRACKS = 2


def bars(metric: Metric) -> Figure:
    def draw(finding: Finding) -> list[str]:
        axes = new_axes("Mean, and each seed", metric.name, "")
        figure_of(axes).set_figheight(1.2 + 0.26 * len(finding.labels))
        for row, label in enumerate(finding.labels):
            seeds = finding.values(label, metric)[:, 0]
            axes.barh(row, seeds.mean(), color="#b9d3e6")
            axes.plot(seeds, np.full(len(seeds), row), ".", color="black", markersize=4)
        axes.set_yticks(range(len(finding.labels)), finding.labels)
        axes.invert_yaxis()
        return [to_svg(axes)]

    return draw


def tracks(*labels: str, motion: str | None = None) -> Figure:
    """A stretch of track from each part of the test, with the last step of each forecast made along it."""

    def draw(finding: Finding) -> list[str]:
        subject, asked = next(iter(finding.questions.items()))
        fits = (
            np.ones(len(asked.rows), bool) if motion is None else (asked.kinds["motion"] == motion).to_numpy()
        )
        charts, part = [], asked.kinds["part"].to_numpy()
        for number in np.unique(part[fits])[:_MOST_TRACKS]:
            cases = _stretch(asked.block, fits & (part == number))
            title = ", ".join(filter(None, [subject, f"test part {number}" * bool(np.ptp(part)), motion]))
            axes = new_axes(title, "longitude", "latitude")
            _draw_ends(axes, finding, subject, labels, cases)
            axes.set_aspect(1 / np.cos(np.radians(asked.past[cases[0], -1, LAT])), "datalim")
            axes.ticklabel_format(useOffset=False)
            axes.locator_params(nbins=5)
            charts.append(to_svg(axes))
        return charts

    return draw


def tracks_in_time(*labels: str) -> Figure:
    def draw(finding: Finding) -> list[str]:
        subject, asked = next(iter(finding.questions.items()))
        cases = _stretch(asked.block, np.ones(len(asked.rows), bool))
        time_s = asked.kinds["time_s"].to_numpy()[cases]
        axes = Canvas(figsize=(6, 4.4), layout="constrained").add_subplot(projection="3d")
        axes.set(xlabel="longitude", ylabel="latitude", zlabel="minutes", title="The same track, in time")
        _draw_ends(axes, finding, subject, labels, cases, (time_s - time_s[0]) / 60)
        axes.ticklabel_format(useOffset=False)
        axes.locator_params(nbins=4)
        axes.set_box_aspect(None, zoom=0.85)
        return [to_svg(axes)]

    return draw


def densities(label: str, *corrected: str) -> Figure:
    """For one case of each motion: samples from the Gaussians, their means, and the corrected paths."""

    def draw(finding: Finding) -> list[str]:
        (subject, asked), random, charts = next(iter(finding.questions.items())), np.random.default_rng(0), []
        answer = finding.answers[subject, label][0]
        assert answer.spread_m is not None
        for motion in finding.groups("motion"):
            case = random.choice(np.flatnonzero(asked.kinds["motion"] == motion), 1)
            frames = frames_of(asked.past[case])
            axes = new_axes(f"A case of motion: {motion}", "metres ahead", "metres to starboard")
            noise_m = (
                deviations(answer.spread_m[case]) @ random.normal(size=(400, answer.truth.shape[1], 2, 1))
            )[..., 0]
            cloud_m = (path_of(answer.forecast[case], frames) + noise_m).reshape(-1, 2)
            axes.hexbin(*cloud_m.T, gridsize=24, cmap="Blues", mincnt=1, linewidths=0, rasterized=True)
            axes.plot(*path_of(asked.past[case], frames)[0].T, color="grey", label="past")
            axes.plot(*path_of(answer.truth[case], frames)[0].T, **_TRUTH)
            for name, colour in zip((label, *corrected), COLOURS[:1] + COLOURS[2:], strict=False):
                axes.plot(
                    *path_of(finding.answers[subject, name][0].forecast[case], frames)[0].T,
                    color=colour,
                    label=name,
                )
            axes.set_aspect(1, "datalim")
            axes.invert_yaxis()
            axes.legend(fontsize=8)
            charts.append(to_svg(axes))
        return charts

    return draw


def loss_curves(*labels: str) -> Figure:
    def draw(finding: Finding) -> list[str]:
        charts = []
        for subject in finding.questions:
            axes = new_axes(f"Loss on {subject}: validation, and training dotted", "epoch", "MSE")
            for label, colour in zip(labels, COLOURS, strict=False):
                epochs, training, validation = np.reshape(finding.answers[subject, label][0].curve, (-1, 3)).T
                axes.plot(epochs, validation, color=colour, label=label)
                axes.plot(epochs, training, ":", color=colour)
            axes.set_ylim(0, 3 * np.median(np.r_[training, validation]))
            axes.legend(fontsize=8)
            charts.append(to_svg(axes))
        return charts

    return draw


def features(*labels: str) -> Figure:
    """Each feature over the steps of one forecast."""

    def draw(finding: Finding) -> list[str]:
        subject, asked = next(iter(finding.questions.items()))
        case, charts = np.random.default_rng(0).integers(len(asked.rows)), []
        truth = finding.answers[subject, labels[0]][0].truth[case]
        for field in np.flatnonzero(np.isfinite(truth).any(axis=0)):
            axes = new_axes(f"{FIELDS[field]} on {subject}", "step", FIELDS[field])
            steps = np.arange(1, len(truth) + 1)
            axes.plot(steps, truth[:, field], **_TRUTH)
            for label, colour in zip(labels, COLOURS, strict=False):
                axes.plot(
                    steps,
                    finding.answers[subject, label][0].forecast[case, :, field],
                    color=colour,
                    label=label,
                )
            axes.ticklabel_format(useOffset=False)
            axes.legend(fontsize=8)
            charts.append(to_svg(axes))
        return charts

    return draw


def precision_lost(full: str, *ablations: str) -> Figure:
    """DQE-STIEN's PRR: an ablation's mean distance over the full model's, less one."""

    def draw(finding: Finding) -> list[str]:
        axes = new_axes("PRR on each ship", "per cent worse than the full model", "")
        axes.axvline(0, color="black", linewidth=0.8)
        for row, label in enumerate(ablations):
            lost = [
                100 * (finding.ratio(label, full, DISTANCE, ship).value - 1) for ship in finding.questions
            ]
            axes.plot(lost, np.full(len(lost), row), "D", color=COLOURS[1], alpha=0.7)
        axes.set_yticks(range(len(ablations)), ablations)
        return [to_svg(axes)]

    return draw


def _stretch(block: Ints, among: Any) -> Ints:
    """The cases of one block, drawn in proportion to the square of their number so that it makes a line."""
    sizes = np.bincount(block[among]) ** 2
    return np.flatnonzero(
        among & (block == np.random.default_rng(0).choice(len(sizes), p=sizes / sizes.sum()))
    )


def _draw_ends(
    axes: Axes, finding: Finding, subject: str, labels: Sequence[str], cases: Ints, *height: Floats
) -> None:
    truth = finding.answers[subject, labels[0]][0].truth[cases, -1]

    def place(fixes: Floats) -> tuple[Floats, ...]:
        return truth[0, LON] + wrap_180(fixes[:, LON] - truth[0, LON]), fixes[:, LAT], *height

    axes.plot(*place(truth), **_TRUTH)
    for label, colour in zip(labels, COLOURS, strict=False):
        ends = finding.answers[subject, label][0].forecast[cases, -1]
        axes.plot(*place(ends), ".-", color=colour, linewidth=0.8, markersize=3, label=label)
    axes.legend(fontsize=8)
