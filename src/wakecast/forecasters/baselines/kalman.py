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
    # The acceleration density and the velocity noise. `fit` picks them from the lists above.
    noise = (1e-3, 0.1)

    def forecast(self, history: History) -> Forecast:
        return Forecast(self._path_m(history, *self.noise), default_spread_m(history))

    def fit(self, training: Examples, validation: Examples, run: Run) -> None:
        sample = training[:: 1 + len(training) // _FITTING_CASES]

        def error_m_s(noise: tuple[float, float]) -> float:
            errors_m = length(self._path_m(sample.history, *noise) - sample.truth_m)
            # Per second of lead. Otherwise the last leads choose a slow filter, which is poor at the first.
            return float(np.nanmean(errors_m / self.timing.leads_s))

        self.noise = min(itertools.product(_DENSITIES_M2_S3, _VELOCITY_NOISES_M_S), key=error_m_s)

    def state(self) -> Arrays:
        return {"noise": np.array(self.noise)}

    def restore(self, state: Arrays) -> None:
        self.noise = tuple(state["noise"])

    def _path_m(self, history: History, density_m2_s3: float, velocity_noise_m_s: float) -> Floats:
        t = self.timing.step_s
        transition = np.array([[1, t], [0, 1]])
        process_noise = density_m2_s3 * np.array([[t**3 / 3, t**2 / 2], [t**2 / 2, t]])
        measurement_noise = np.diag([_POSITION_NOISE_M**2, velocity_noise_m_s**2])
        # [lag, case, axis, (position, velocity)], oldest first.
        measurements = np.stack([history.past_m, history.past_velocity_m_s], -1).swapaxes(0, 1)[::-1]

        state = measurements[0]
        covariance = measurement_noise
        for measured in measurements[1:]:
            # Predict.
            state = state @ transition.T
            covariance = transition @ covariance @ transition.T + process_noise
            # Update. The whole state is measured, so H is the identity.
            gain = covariance @ np.linalg.inv(covariance + measurement_noise)
            state = state + (measured - state) @ gain.T
            covariance = covariance - gain @ covariance

        position_m, velocity_m_s = np.moveaxis(state, -1, 0)
        return position_m[:, None] + velocity_m_s[:, None] * self.timing.leads_s[:, None]
