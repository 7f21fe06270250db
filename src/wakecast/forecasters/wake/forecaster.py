"""`wake`: shows the network a ship and the passages before it, and trusts it as far as validation does."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch

from wakecast.core.arrays import Arrays, Floats, Ints, batches, join, length
from wakecast.core.forecast import Forecast
from wakecast.core.forecaster import Forecaster, Needs, Run
from wakecast.core.history import Examples, History
from wakecast.forecasters.recipe import Recipe
from wakecast.forecasters.settings import bounded
from wakecast.forecasters.trainer import load_weights, seeded, to_batch, train_network, weights_of
from wakecast.forecasters.wake.features import departure_m_s, describe, input_sizes
from wakecast.forecasters.wake.network import WakeNetwork

_EPOCHS = 12
_BATCH_CASES = 1024
_FLOOR_M = 2.0


@dataclass(frozen=True)
class WakeSettings:
    passages: int = bounded(12, 1, 64, tune=(6, 24))
    width: int = bounded(192, 6, 2048, tune=(96, 384))
    dropout: float = bounded(0.05, 0, 0.9, tune=(0, 0.3))
    learning_rate: float = bounded(3e-3, 1e-6, 1, tune=(5e-4, 1e-2))
    weight_decay: float = bounded(0.05, 0, 10, tune=(0.01, 1))


class Wake(Forecaster):
    Settings = WakeSettings
    learns = needs_training = True

    settings: WakeSettings
    network: WakeNetwork
    trust = 1.0  # the share of the network's departure from dead reckoning that is served

    @property
    def needs(self) -> Needs:
        return Needs(passages=self.settings.passages)

    def forecast(self, history: History) -> Forecast:
        timing = self.timing
        departure_m, ellipse = self._ask(history)
        log_ahead, log_abeam, shear = np.moveaxis(timing.between_knots @ ellipse, -1, 0)
        ahead_m, abeam_m = np.exp([log_ahead, log_abeam]) * timing.leads_s + _FLOOR_M
        spread_m = np.stack([ahead_m, np.zeros_like(shear), shear * ahead_m, abeam_m], -1).reshape(
            *shear.shape, 2, 2
        )
        return Forecast(history.dead_reckoning_m(timing.leads_s) + self.trust * departure_m, spread_m)

    def fit(self, training: Examples, validation: Examples, run: Run) -> None:
        lessons = self._lessons(training)
        self.network = self._new_network(run.seed)
        for rows in batches(len(training), _BATCH_CASES):
            self.network.note_inputs(to_batch(lessons, rows))
        recipe = Recipe(
            _EPOCHS, learning_rate=self.settings.learning_rate, weight_decay=self.settings.weight_decay
        )
        train_network(self.network, lessons, self._lessons(validation), recipe, run)
        missed_m = validation.truth_m - validation.history.dead_reckoning_m(self.timing.leads_s)
        self.trust = earned_trust(self._ask(validation.history)[0], missed_m, validation.voyage)

    def state(self) -> Arrays:
        return weights_of(self.network) | {"trust": np.array(self.trust)}

    def restore(self, state: Arrays) -> None:
        self.trust, self.network = float(state["trust"]), self._new_network(seed=0)
        load_weights(self.network, {name: part for name, part in state.items() if name != "trust"})

    def _new_network(self, seed: int) -> WakeNetwork:
        with seeded(seed):
            return WakeNetwork(
                *input_sizes(self.timing), self.timing, self.settings.width, self.settings.dropout
            ).eval()

    @torch.inference_mode()
    def _ask(self, history: History) -> tuple[Floats, Floats]:
        """The departure from dead reckoning in metres at every step, and the ellipse at every knot."""
        answers = [
            self.network(to_batch(describe(history[rows]))) for rows in batches(len(history), _BATCH_CASES)
        ]
        departure, ellipse = (torch.cat(part).numpy() for part in zip(*answers, strict=True))
        return self.timing.through_knots @ (departure * self.timing.knots_s[:, None]), ellipse

    def _lessons(self, examples: Examples) -> Arrays:
        parts = [describe(examples.history[rows]) for rows in batches(len(examples), _BATCH_CASES)]
        truth = departure_m_s(examples.history, examples.truth_m[:, self.timing.knot_steps])
        return join(parts) | {"truth": np.nan_to_num(truth), "known": np.isfinite(truth[..., 0])}


def earned_trust(departure_m: Floats, missed_m: Floats, voyage: Ints) -> float:
    """The share of the departure that saves most over dead reckoning, less one standard error across voyages.

    With few voyages or no real gain that is near zero, and the forecast falls back to dead reckoning.
    """
    shares, voyage = np.linspace(0, 1, 21), np.unique(voyage, return_inverse=True)[1]
    errors_m = np.array(
        [np.bincount(voyage, np.nansum(length(missed_m - s * departure_m), 1)) for s in shares]
    )
    saved_m = errors_m[0] - errors_m
    # What a voyage saved beyond its part of the whole, which is in proportion to its number of cases.
    luck_m = saved_m - saved_m.sum(axis=1, keepdims=True) * np.bincount(voyage) / len(voyage)
    sure_m = saved_m.sum(axis=1) - np.sqrt((luck_m**2).sum(axis=1))
    return float(shares[sure_m.argmax()])
