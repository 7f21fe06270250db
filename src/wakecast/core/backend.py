"""The few operations that NumPy and PyTorch spell differently, so that a network is written only once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from wakecast.core.arrays import Floats, Ints, run_bounds

type Array = Any  # of either library

# The exponential of anything larger overflows a 32-bit float.
_LARGEST_EXPONENT = 80


@dataclass(frozen=True)
class Backend:
    xp: Any  # the module numpy or torch
    linear: Callable[[Array, Array, Array], Array]
    relu: Callable[[Array], Array]
    silu: Callable[[Array], Array]
    sigmoid: Callable[[Array], Array]
    softmax: Callable[[Array, int], Array]
    log_softmax: Callable[[Array, int], Array]
    unstack: Callable[[Array, int], Sequence[Array]]
    sum_groups: Callable[[Array, Array, int], Array]  # of rows, by their rising group numbers below a count
    constant: Callable[[Array], Array]  # from a NumPy array, or from a result that passes no gradient on
    dropout: Callable[[Array], Array]


def _linear(inputs: Floats, weight: Floats, bias: Floats) -> Floats:
    # One large product is quicker than a stack of small ones.
    outputs = inputs.reshape(-1, weight.shape[1]) @ weight.T
    outputs += bias
    return outputs.reshape(*inputs.shape[:-1], len(bias))


def _relu(values: Floats) -> Floats:
    return np.maximum(values, 0, out=values)


def _sigmoid(values: Floats) -> Floats:
    return 1 / (1 + np.exp(np.minimum(-values, _LARGEST_EXPONENT)))


def _silu(values: Floats) -> Floats:
    return values * _sigmoid(values)


def _softmax(values: Floats, axis: int) -> Floats:
    raised = np.exp(values - values.max(axis, keepdims=True))
    return raised / raised.sum(axis, keepdims=True)


def _log_softmax(values: Floats, axis: int) -> Floats:
    shifted = values - values.max(axis, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))


def _unstack(values: Floats, axis: int) -> list[Floats]:
    return list(np.moveaxis(values, axis, 0))


def _sum_groups(values: Floats, group: Ints, count: int) -> Floats:
    sums = np.zeros((count, *values.shape[1:]), values.dtype)
    starts = run_bounds(group)[:-1]
    sums[group[starts]] = np.add.reduceat(values, starts)
    return sums


NUMPY = Backend(
    xp=np,
    linear=_linear,
    relu=_relu,
    silu=_silu,
    sigmoid=_sigmoid,
    softmax=_softmax,
    log_softmax=_log_softmax,
    unstack=_unstack,
    sum_groups=_sum_groups,
    constant=np.asarray,
    dropout=np.asarray,
)
