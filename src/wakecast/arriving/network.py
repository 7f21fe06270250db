"""The network that turns trips into the probability and the time of an arrival, on NumPy and on PyTorch.

Each trip k of a ship gets a weight w[k], which is the same for every place. A trip that comes near a place
also gets the probability g[k] that it stands for an arrival, and a logistic distribution f[k] of its log
time. Then

    density of the log time = sum over k of  w[k] g[k] f[k]

The part of this that falls in the time asked about, corrected once more, is the probability of arriving.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from wakecast.core.backend import NUMPY, Array, Backend

_SHIP_WIDTH = 64
_TRIP_WIDTH = 32
_PAIR_WIDTH = 48

# Channels of the input `approach`, of the input `times`, and of the input `window`.
_ARRIVES = slice(0, 1)
_AS_SAILED = slice(0, 1)
_TO_OWN_SPEED = slice(1, 2)
_TO_OTHER_TIMES = slice(1, None)
_WINDOW_END = slice(1, 2)
# Channels of the layer `time`. The factors blend in the other ways to reckon the time.
_GATE, _SHIFT, _LOG_SCALE, _TO_MEAN = range(4)
_FACTORS = slice(4, 7)
_TIME_CHANNELS = 7
# The layer `approach` also sees the times, and the layers after it a few sums over the trips.
_TIME_INPUTS = 5
_SUMS = 5

_ABSENT_LOGIT = -1e4
_USUAL_LOG_SCALE = -2.0
_LOG_SCALE_RANGE = (-5.0, 1.0)
_TINY = 1e-9


class InputSizes(NamedTuple):
    ship: int
    trip: int
    pair: int
    approach: int


def layer_sizes(inputs: InputSizes) -> dict[str, tuple[int, int]]:
    """The inputs and outputs of each layer."""
    return {
        "ship": (inputs.ship, _SHIP_WIDTH),
        "trip": (inputs.trip, _TRIP_WIDTH),
        "ship_to_trip": (_SHIP_WIDTH, _TRIP_WIDTH),
        "trip_again": (_TRIP_WIDTH, _TRIP_WIDTH),
        "weigh": (_TRIP_WIDTH, 1),
        "overview": (_SHIP_WIDTH + _TRIP_WIDTH + 1, _PAIR_WIDTH),
        "pair": (inputs.pair, _PAIR_WIDTH),
        "pair_to_approach": (_PAIR_WIDTH, _TRIP_WIDTH),
        "trip_to_approach": (_TRIP_WIDTH, _TRIP_WIDTH),
        "approach": (inputs.approach + _TIME_INPUTS, _TRIP_WIDTH),
        "summary": (_PAIR_WIDTH + _TRIP_WIDTH + _SUMS, _PAIR_WIDTH),
        "summary_to_approach": (_PAIR_WIDTH, _TRIP_WIDTH),
        "approach_again": (_TRIP_WIDTH + 2, _TRIP_WIDTH),
        "time": (_TRIP_WIDTH, _TIME_CHANNELS),
        "decide": (_PAIR_WIDTH + 1, _PAIR_WIDTH),
        "probability": (_PAIR_WIDTH, 1),
    }


class Outputs(NamedTuple):
    logit: Array  # [pair]: of arriving in the time asked about
    # [approach]. Within each pair's window, the components times their weights add up to a density.
    weight: Array
    log_time: Array
    scale: Array
    share: Array  # the probability of this component, given an arrival in time


@dataclass(frozen=True)
class ArrivalNetwork:
    weights: Mapping[str, Array]
    backend: Backend = NUMPY

    def __call__(self, batch: Mapping[str, Array]) -> Outputs:
        ops = self.backend
        xp = ops.xp
        pair_case = batch["pair_case"]
        pair = batch["approach_pair"]
        overview, trips, trip_weights = self._weigh_trips(batch)
        case_and_trip = (pair_case[pair], batch["approach_trip"])
        trip_weight = trip_weights[case_and_trip][:, None] + _TINY

        def total(values: Array) -> Array:
            return ops.sum_groups(values, pair, len(pair_case))

        times = batch["times"]
        as_sailed = times[:, _AS_SAILED]
        arrives = batch["approach"][:, _ARRIVES]
        window = batch["window"][pair]
        pairs = ops.silu(self._layer("pair", batch["pair"]) + overview[pair_case])
        past_window = as_sailed - window[:, _WINDOW_END]
        own = self._layer("approach", xp.concatenate([batch["approach"], times, past_window], -1))
        approaches = ops.relu(own + trips[case_and_trip] + self._layer("pair_to_approach", pairs)[pair])

        # Each trip is judged again in the light of the others that come near.
        near = total(trip_weight)
        arriving_weight = trip_weight * (arrives + 0.01)
        arriving = total(arriving_weight)
        usual_time = as_sailed + times[:, _TO_OWN_SPEED] / 2
        mean_time = total(arriving_weight * usual_time) / arriving
        from_mean = usual_time - mean_time[pair]
        spread = total(arriving_weight * abs(from_mean)) / arriving
        count = total(arrives)
        sums = [
            xp.log(near) / 3,
            xp.log(arriving) / 3,
            xp.log1p(count),
            3 * spread,
            mean_time - batch["window"][:, _WINDOW_END],
        ]
        summary = xp.concatenate([pairs, total(trip_weight * approaches) / near, *sums], -1)
        summary = ops.silu(self._layer("summary", summary))
        update = self._layer("approach_again", xp.concatenate([approaches, from_mean, abs(from_mean)], -1))
        output = self._layer("time", ops.relu(update + self._layer("summary_to_approach", summary)[pair]))

        blended = (output[:, _FACTORS] * times[:, _TO_OTHER_TIMES]).sum(-1)
        log_time = usual_time[:, 0] + output[:, _SHIFT] / 4 + blended / 2
        log_time = log_time - from_mean[:, 0] * output[:, _TO_MEAN] / 2
        scale = xp.exp((output[:, _LOG_SCALE] + _USUAL_LOG_SCALE).clip(*_LOG_SCALE_RANGE))
        weight = trip_weight[:, 0] * (ops.sigmoid(output[:, _GATE]) + _TINY**0.5)
        below = ops.sigmoid((window - log_time[:, None]) / scale[:, None])
        in_time = weight * (below[:, 1] - below[:, 0] + _TINY**0.5)
        mass = total(in_time)

        log_mass = xp.log(mass) + batch["log_leaves"][pair_case]
        decided = ops.silu(self._layer("decide", xp.concatenate([summary, log_mass[:, None] / 3], -1)))
        mass_logit = log_mass - xp.log1p(-0.99 * xp.exp(log_mass).clip(0, 1))
        logit = mass_logit + self._layer("probability", decided)[:, 0]
        return Outputs(logit, weight / mass[pair], log_time, scale, in_time / mass[pair])

    def _weigh_trips(self, batch: Mapping[str, Array]) -> tuple[Array, Array, Array]:
        """What each ship's pairs are told, what each trip's approaches are told, and each trip's weight."""
        ops = self.backend
        xp = ops.xp
        is_present = batch["is_present"]
        ship = ops.dropout(ops.silu(self._layer("ship", batch["ship"])))
        trips = ops.relu(self._layer("trip", batch["trip"]) + self._layer("ship_to_trip", ship)[:, None])
        trips = ops.relu(self._layer("trip_again", trips))
        weights = ops.softmax(self._layer("weigh", trips)[..., 0] + _ABSENT_LOGIT * (1 - is_present), -1)
        mean_trip = (weights[:, None] @ trips)[:, 0]
        overview = xp.concatenate([ship, mean_trip, xp.log(is_present.sum(-1))[:, None]], -1)
        return self._layer("overview", overview), self._layer("trip_to_approach", trips), weights

    def _layer(self, name: str, inputs: Array) -> Array:
        return self.backend.linear(inputs, self.weights[f"{name}.weight"], self.weights[f"{name}.bias"])
