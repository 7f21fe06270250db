"""The default frame: centred on the ship, turned to its course, and correcting dead reckoning.

The network forecasts at the spline nodes of the timing. It gives the departure from dead reckoning, divided
by the lead: in metres a second, so that near and far leads have outputs of the same size.
"""

import numpy as np
import torch
from torch import Tensor

from wakecast.core.arrays import Arrays, Floats, Ints, squash
from wakecast.core.geodesy import KNOT_M_S, Frames, to_xyz, unit_vector
from wakecast.core.history import COG, FIELDS, HEADING, LAT, LON, SOG
from wakecast.core.timing import Timing
from wakecast.forecasters.papers.shared import places
from wakecast.forecasters.papers.shared.frame import (
    POSITION,
    POSITION_CHANNELS,
    Frame,
    Inputs,
    Sizes,
    Window,
    masked_mean,
    present_ships,
)
from wakecast.forecasters.papers.shared.gaussian import gaussian_loss, gaussian_spread
from wakecast.training.network import Batch

# The channels of each past step, in order. They follow the vector of the place.
_WHERE = ("ahead", "starboard", "off the line, ahead", "off the line, starboard")
_MOTION = ("speed", "speed change", "velocity change, ahead", "velocity change, starboard", "drift")
FEATURES = (*_WHERE, *_MOTION)
POSITION_INPUTS = places.WIDTH + len(_WHERE)
INPUTS = POSITION_INPUTS + len(_MOTION)

# The sizes at which an input is about 1.
_TYPICAL_DISTANCE_M = 1000
_TYPICAL_CHANGE_M_S = 0.3
_TYPICAL_SPEED_M_S = 4

_AHEAD = (1, 0)
_LIKELIHOOD_WEIGHT = 0.02


class ShipFrame(Frame):
    lead_weights: Tensor

    def __init__(self, sizes: Sizes, timing: Timing) -> None:
        super().__init__()
        self.sizes = sizes
        self.timing = timing
        self.places = places.Places()
        lead_weights = torch.tensor(timing.node_weights, dtype=torch.float32)
        self.register_buffer("lead_weights", lead_weights, persistent=False)

    def fit(self, window: Window, truth: Floats, visit: Ints) -> None:
        self.places.fit(frames_of(window.past), visit)

    def encode(self, window: Window, truth: Floats | None = None) -> Arrays:
        frames = frames_of(window.past)
        speed_m_s = _speed_m_s(window)
        arrays: Arrays = {
            "past": self._channels(window.past, frames, speed_m_s),
            "cells": self.places.cells(frames),
        }
        if window.neighbours is not None:
            others = [self._channels(ship, frames, speed_m_s) for ship in window.neighbours.swapaxes(0, 1)]
            arrays["neighbours"] = np.stack(others, axis=1)
            arrays["present"] = present_ships(window.neighbours)
        if truth is not None:
            nodes_s = self.timing.nodes_s
            truth_m = path_of(truth[:, self.timing.node_steps], frames)
            departure_m_s = (truth_m - frames.reckon(speed_m_s, nodes_s)) / nodes_s[:, None]
            arrays["truth"] = np.nan_to_num(departure_m_s).astype(np.float32)
            arrays["known"] = np.isfinite(departure_m_s[..., 0])
        return arrays

    def inputs(self, batch: Batch) -> Inputs:
        past = batch["past"]
        cases, steps, _ = past.shape
        place = self.places(batch["cells"])[:, None].expand(-1, steps, -1)
        neighbours = batch.get("neighbours")
        if neighbours is not None:
            # Neighbours have zeros for the vector of the place.
            neighbours = torch.nn.functional.pad(neighbours, (places.WIDTH, 0))
        return Inputs(
            past=torch.cat([place, past], -1),
            start=past.new_zeros(cases, POSITION_CHANNELS),
            neighbours=neighbours,
            present=batch.get("present"),
        )

    def loss(self, output: Tensor, batch: Batch) -> Tensor:
        distance = self.score(output, batch)
        if not self.sizes.has_gaussian:
            return distance
        # The likelihood only sizes the Gaussian. If it may move the mean, it neglects the hard cases.
        error = batch["truth"] - output[..., POSITION].detach()
        return distance + _LIKELIHOOD_WEIGHT * masked_mean(gaussian_loss(error, output), batch["known"])

    def score(self, output: Tensor, batch: Batch) -> Tensor:
        """The distance from the truth, as a weighted mean over the nodes."""
        distances = (batch["truth"] - output[..., POSITION]).norm(dim=-1)
        return ((distances * batch["known"]) @ self.lead_weights).mean()

    def decode(self, window: Window, output: Tensor) -> tuple[Floats, Floats | None]:
        timing = self.timing
        frames = frames_of(window.past)
        departure_m = timing.through_nodes @ (output[..., POSITION].numpy() * timing.nodes_s[:, None])
        lat, lon = frames.locate(frames.reckon(_speed_m_s(window), timing.leads_s) + departure_m)
        fixes = np.full((*lat.shape, len(FIELDS)), np.nan)
        fixes[..., LAT] = lat
        fixes[..., LON] = lon
        if not self.sizes.has_gaussian:
            return fixes, None
        at_every_step = torch.from_numpy(timing.between_nodes @ output.numpy())
        return fixes, gaussian_spread(at_every_step) * timing.leads_s[:, None, None]

    def _channels(self, fixes: Floats, frames: Frames, speed_m_s: Floats) -> Floats:
        """[case, step, channel]: `_WHERE` and `_MOTION` of some fixes, seen from the ship at its cut-off."""
        present_speed_m_s = speed_m_s[:, None, None]
        present_velocity_m_s = present_speed_m_s * _AHEAD
        ago_s = self.timing.step_s * np.arange(fixes.shape[1])[::-1, None]

        path_m = path_of(fixes, frames)
        # The line is dead reckoning, run backwards.
        off_line_m = path_m + present_velocity_m_s * ago_s
        off_line_m_s = off_line_m / np.maximum(ago_s, self.timing.step_s)

        past_speed_m_s = fixes[..., SOG, None] * KNOT_M_S
        past_velocity_m_s = past_speed_m_s * unit_vector(fixes[..., COG] - frames.course_deg[:, None])
        drift = np.sin(np.radians(fixes[..., HEADING] - fixes[..., COG]))[..., None]

        channels = [
            squash(path_m, _TYPICAL_DISTANCE_M),
            squash(off_line_m_s, _TYPICAL_CHANGE_M_S),
            past_speed_m_s / _TYPICAL_SPEED_M_S - 1,
            squash(past_speed_m_s - present_speed_m_s, _TYPICAL_CHANGE_M_S),
            squash(past_velocity_m_s - present_velocity_m_s, _TYPICAL_CHANGE_M_S),
            drift,
        ]
        return np.nan_to_num(np.concatenate(channels, axis=-1)).astype(np.float16)


def _speed_m_s(window: Window) -> Floats:
    return window.past[:, -1, SOG] * KNOT_M_S


def frames_of(past: Floats) -> Frames:
    """The frame of each ship at the last of its fixes."""
    return Frames.at(past[:, -1, LAT], past[:, -1, LON], past[:, -1, COG])


def path_of(fixes: Floats, frames: Frames) -> Floats:
    """[case, step, 2]: the fixes in metres ahead and to starboard."""
    return frames.project(to_xyz(fixes[..., LAT], fixes[..., LON]))
