"""The two small networks: one weighs a gap's candidates, and one sizes the ellipses. On NumPy or PyTorch."""

import functools
from collections.abc import Mapping
from pathlib import Path

from wakecast.core.arrays import Arrays
from wakecast.core.backend import NUMPY, Array, Backend
from wakecast.io.files.tensor_file import TensorFormat

BASE_FILE = Path(__file__).parents[1] / "data" / "filling.safetensors"
BASE_FORMAT = TensorFormat("filling base", 1)

# Two candidates agree if they are within about these shares of the gap's reach.
AGREEMENTS = (0.01, 0.04, 0.15)

_MOST_DEVIATIONS = 5.0
_IMPOSSIBLE = -1e4


@functools.cache
def base_weights() -> Arrays:
    _, weights = BASE_FORMAT.read(BASE_FILE)
    return weights


def probabilities(
    weights: Mapping[str, Array], features: Array, exists: Array, apart: Array, backend: Backend = NUMPY
) -> Array:
    """[gap, candidate]. `apart` is in reaches. A second round sees what the first made of the others."""
    xp = backend.xp
    layer = functools.partial(_layer, weights, backend)
    barred = xp.asarray(~exists, dtype=xp.float32) * _IMPOSSIBLE
    own = backend.relu(layer("first", _scaled(weights, "candidate", features)))
    own = own + backend.relu(layer("second", own))
    early_odds = layer("early", own)[..., 0] + barred
    early = backend.softmax(early_odds, -1)[..., None]

    # Nearness falls off as a fraction does, which is quicker to work out than an exponential.
    support = [xp.log(1 / (1 + (apart / share) ** 2) @ early + 1e-3) for share in AGREEMENTS]
    agreement = xp.concatenate([*support, xp.log(apart @ early + 1e-3)], -1)
    others = layer("others", early.swapaxes(1, 2) @ own)
    late = backend.relu(layer("own", own) + layer("agreement", agreement) + others)
    return backend.softmax(early_odds + layer("late", late)[..., 0], -1)


def ellipse_factors(weights: Mapping[str, Array], features: Array, backend: Backend = NUMPY) -> Array:
    """[..., 2]: the logarithms of an ellipse's size and elongation, over those of the candidates' scatter."""
    layer = functools.partial(_layer, weights, backend)
    hidden = backend.relu(layer("ellipse_first", _scaled(weights, "ellipse", features)))
    return layer("ellipse_last", hidden)


def _scaled(weights: Mapping[str, Array], name: str, features: Array) -> Array:
    scaled = (features - weights[f"{name}_mean"]) / weights[f"{name}_deviation"]
    return scaled.clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)


def _layer(weights: Mapping[str, Array], backend: Backend, name: str, inputs: Array) -> Array:
    return backend.linear(inputs, weights[f"{name}.weight"], weights[f"{name}.bias"])
