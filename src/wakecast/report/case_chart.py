"""A few forecasts beside what happened. It stands for the page's map, where a figure must be a file."""

from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wakecast.core.arrays import Floats
from wakecast.pipeline.prediction import Prediction
from wakecast.report.plots import COLOURS, STYLE
from wakecast.tracks.windows import build_history, build_truth

_PANELS = (2, 3)
_M_PER_KM = 1000


def case_chart(sample: Prediction, label: str) -> Axes:
    """The first cases of a sample in random order, each in its ship's frame, with the bow up."""
    cases = sample.cases[: np.prod(_PANELS)]
    history = build_history(sample.tracks, cases.row, sample.timing)
    served_m = np.concatenate([served.path_m for _, served in sample.batches])
    truth_m = build_truth(sample.tracks, cases.row, history.frames, sample.timing.leads_s)
    reckoned_m = history.dead_reckoning_m(sample.timing.leads_s)
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(6, 4.8), layout="constrained")
        panels = figure.subplots(*_PANELS).ravel()
        for case, axes in zip(range(len(cases)), panels, strict=False):
            past_m = history.past_m[case, history.timing.lags_s <= history.tracked_s[case]]
            _draw(axes, past_m, color="#b0b0b0", label="past")
            _draw(axes, reckoned_m[case], color="#666666", linestyle="--", label="dead reckoning")
            _draw(axes, truth_m[case], color="black", label="truth")
            _draw(axes, served_m[case], color=COLOURS[0], label="forecast")
            axes.plot(0, 0, "^", color="black", markersize=4)
            axes.set_aspect(1, "datalim")
            axes.tick_params(labelsize=8)
        for axes in panels[len(cases) :]:
            axes.set_visible(False)
        figure.suptitle(f"Random cases, by {label}", x=0.02, ha="left", fontweight="bold", fontsize=11)
        for axes in panels[-_PANELS[1] :]:
            axes.set_xlabel("km to starboard")
        figure.supylabel("km ahead", fontsize=10)
        figure.legend(
            *panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False
        )
    return panels[0]


def _draw(axes: Axes, path_m: Floats, **style: Any) -> None:
    ahead_km, starboard_km = np.vstack([np.zeros(2), path_m]).T / _M_PER_KM
    axes.plot(starboard_km, ahead_km, linewidth=1.2, **style)
