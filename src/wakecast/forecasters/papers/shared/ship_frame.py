"""The default frame: centred on the ship, turned to its course, and correcting dead reckoning.

The network answers at the knots of the timing, in metres a second of departure from dead reckoning.
"""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor

from wakecast.core.arrays import Arrays, Floats, Ints, squash
from wakecast.core.geodesy import KNOT_M_S, Frames, to_xyz, unit_vector
from wakecast.core.history import COG, HEADING, LAT, LON, SOG
from wakecast.core.timing import Timing
from wakecast.forecasters.papers.shared import places
from wakecast.forecasters.papers.shared.frame import (
    Frame,
    Inputs,
    Sizes,
    Window,
    gaussian_loss,
    gaussian_spread,
    mean_of,
)
from wakecast.training.loop import Batch

POSITION_INPUTS = places.WIDTH + 4
MOTION_INPUTS = 5
MEANS = 2

_SPREAD_WEIGHT = 0.02


class ShipFrame(Frame):
    lead_weights: Tensor

    def __init__(self, sizes: Sizes, timing: Timing) -> None:
        super().__init__()
        self.sizes, self.timing, self.places = sizes, timing, places.Places()
        self.register_buffer(
            "lead_weights", torch.tensor(timing.node_weights, dtype=torch.float32), persistent=False
        )

    def fit(self, window: Window, truth: Floats, visit: Ints) -> None:
        self.places.fit(frames_of(window.past), visit)

    def encode(self, window: Window, truth: Floats | None = None) -> Arrays:
        frames, speed_m_s = frames_of(window.past), window.past[:, -1, SOG] * KNOT_M_S
        arrays: Arrays = {
            "past": self._describe(window.past, frames, speed_m_s),
            "cells": self.places.cells(frames),
        }
        if window.neighbours is not None:
            others = [self._describe(ship, frames, speed_m_s) for ship in window.neighbours.swapaxes(0, 1)]
            arrays |= {
                "neighbours": np.stack(others, axis=1),
                "present": np.isfinite(window.neighbours[..., 0, 0]),
            }
        if truth is not None:
            nodes_s = self.timing.nodes_s
            departure = (
                path_of(truth[:, self.timing.node_steps], frames) - frames.reckon(speed_m_s, nodes_s)
            ) / nodes_s[:, None]
            arrays |= {
                "truth": np.nan_to_num(departure).astype(np.float32),
                "known": np.isfinite(departure[..., 0]),
            }
        return arrays

    def inputs(self, batch: Batch) -> Inputs:
        past, others = batch["past"], batch.get("neighbours")
        place = self.places(batch["cells"])[:, None].expand(-1, past.shape[1], -1)
        others = None if others is None else torch.nn.functional.pad(others, (places.WIDTH, 0))
        return Inputs(
            torch.cat([place, past], -1), past.new_zeros(len(past), MEANS), None, others, batch.get("present")
        )

    def loss(self, output: Tensor, batch: Batch) -> Tensor:
        if self.sizes.outputs == MEANS:
            return self.score(output, batch)
        # The likelihood sizes the Gaussian only: left to move the mean, it neglects the hard cases.
        miss = batch["truth"] - output[..., :MEANS].detach()
        return self.score(output, batch) + _SPREAD_WEIGHT * mean_of(
            gaussian_loss(miss, output), batch["known"]
        )

    def score(self, output: Tensor, batch: Batch) -> Tensor:
        return (
            ((batch["truth"] - output[..., :MEANS]).norm(dim=-1) * batch["known"]) @ self.lead_weights
        ).mean()

    def decode(self, window: Window, output: Tensor) -> tuple[Floats, Floats | None]:
        timing, frames = self.timing, frames_of(window.past)
        departure_m = timing.through_nodes @ (output[..., :MEANS].numpy() * timing.nodes_s[:, None])
        lat, lon = frames.locate(
            frames.reckon(window.past[:, -1, SOG] * KNOT_M_S, timing.leads_s) + departure_m
        )
        fixes = np.stack([lon, lat, *np.full((3, *lat.shape), np.nan)], axis=-1)
        if self.sizes.outputs == MEANS:
            return fixes, None
        numbers = torch.from_numpy(timing.between_nodes @ output.numpy())
        return fixes, gaussian_spread(numbers) * timing.leads_s[:, None, None]

    def _describe(self, fixes: Floats, frames: Frames, speed_m_s: Floats) -> Floats:
        """Per step: where the ship was, how far that is from its present line, and how it moved."""
        path_m, now_m_s = path_of(fixes, frames), speed_m_s[:, None, None] * [1, 0]
        ago_s = self.timing.step_s * np.arange(fixes.shape[1])[::-1, None]
        off_line_m_s = (path_m + now_m_s * ago_s) / np.maximum(ago_s, self.timing.step_s)
        past_m_s = fixes[..., SOG, None] * KNOT_M_S
        velocity_m_s = past_m_s * unit_vector(fixes[..., COG] - frames.course_deg[:, None])
        drift = np.sin(np.radians(fixes[..., HEADING] - fixes[..., COG]))[..., None]
        position = [squash(path_m, 1000), squash(off_line_m_s, 0.3)]
        motion = [
            past_m_s / 4 - 1,
            squash(past_m_s - speed_m_s[:, None, None], 0.3),
            squash(velocity_m_s - now_m_s, 0.3),
            drift,
        ]
        return np.nan_to_num(np.concatenate(position + motion, axis=-1)).astype(np.float16)


def frames_of(past: Floats) -> Frames:
    return Frames.at(past[:, -1, LAT], past[:, -1, LON], past[:, -1, COG])


def path_of(fixes: Floats, frames: Frames) -> Floats:
    return frames.project(to_xyz(fixes[..., LAT], fixes[..., LON]))
