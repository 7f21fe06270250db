"""A constant-velocity Kalman filter.

Along each axis the state is x = (position, velocity), driven by white-noise acceleration of density q:

    x' = [[1, t], [0, 1]] x + w,    cov(w) = q [[t^3/3, t^2/2], [t^2/2, t]]

Position and reported velocity are both measured at each step of the history. Every ship shares one
clock and one noise model, so the gains are worked out once for all.
"""

import itertools

import numpy as np

from wakecast.core.arrays import Arrays, Floats, length
from wakecast.core.forecast import Forecast, default_spread_m
from wakecast.core.history import Examples, History
from wakecast.forecasters.protocol import Forecaster
from wakecast.training.run import Run

_POSITION_NOISE_M = 10.0
_DENSITIES_M2_S3 = (1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1)
_VELOCITY_NOISES_M_S = (0.03, 0.1, 0.3, 1.0, 10.0)
_FITTING_CASES = 5000


class Kalman(Forecaster):
    learns = True
    noise = (1e-3, 0.1)  # acceleration density and velocity noise, until `fit` picks from the lists above

    def forecast(self, history: History) -> Forecast:
        return Forecast(self._path_m(history, *self.noise), default_spread_m(history))

    def fit(self, training: Examples, validation: Examples, run: Run) -> None:
        some = training[:: 1 + len(training) // _FITTING_CASES]

        def error_m_s(noise: tuple[float, float]) -> float:
            # Per second of lead, or the far end would buy a slow filter that is poor in the first minutes.
            return float(
                np.nanmean(length(self._path_m(some.history, *noise) - some.truth_m) / self.timing.leads_s)
            )

        self.noise = min(itertools.product(_DENSITIES_M2_S3, _VELOCITY_NOISES_M_S), key=error_m_s)

    def state(self) -> Arrays:
        return {"noise": np.array(self.noise)}

    def restore(self, state: Arrays) -> None:
        self.noise = tuple(state["noise"])

    def _path_m(self, history: History, density_m2_s3: float, velocity_noise_m_s: float) -> Floats:
        t = self.timing.step_s
        advance = np.array([[1, t], [0, 1]])
        process = density_m2_s3 * np.array([[t**3 / 3, t**2 / 2], [t**2 / 2, t]])
        covariance = measurement = np.diag([_POSITION_NOISE_M**2, velocity_noise_m_s**2])
        # [lag, case, axis, state], oldest first.
        state, *later = np.stack([history.past_m, history.past_velocity_m_s], -1).swapaxes(0, 1)[::-1]
        for measured in later:
            state, covariance = state @ advance.T, advance @ covariance @ advance.T + process
            gain = covariance @ np.linalg.inv(covariance + measurement)
            state, covariance = state + (measured - state) @ gain.T, covariance - gain @ covariance
        return state[:, None, :, 0] + state[:, None, :, 1] * self.timing.leads_s[:, None]
