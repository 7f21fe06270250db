"""Records the weights of attention while a network runs, so that no network needs code to return them."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

_SOFTMAXES = (Tensor.softmax, torch.softmax, functional.softmax)
_VALUE_ARGUMENT = 2  # of `scaled_dot_product_attention`, after the query and the key


class AttentionRecorder(TorchFunctionMode):
    """Within `with`, keeps the weights of each softmax and attention layer, with its items last."""

    def __init__(self) -> None:
        super().__init__()
        self.weights: list[Tensor] = []

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        result = func(*args, **kwargs)
        if func in _SOFTMAXES:
            axis = args[1] if len(args) > 1 else kwargs.get("dim")
            self.weights.append(result if axis is None else result.movedim(axis, -1))
        elif func is functional.multi_head_attention_forward:
            _, weights = func(*args, **kwargs | {"need_weights": True, "average_attn_weights": False})
            self.weights.append(weights)
        elif func is functional.scaled_dot_product_attention:
            self.weights.append(_dot_product_weights(list(args), dict(kwargs)))
        return result


def _dot_product_weights(args: list[Any], kwargs: dict[str, Any]) -> Tensor:
    """The function hides its weights. But with the identity matrix for values, they are its result."""
    is_positional = len(args) > _VALUE_ARGUMENT
    values = args[_VALUE_ARGUMENT] if is_positional else kwargs["value"]
    identity = torch.eye(values.shape[-2], dtype=values.dtype).expand(*values.shape[:-1], -1)
    if is_positional:
        args[_VALUE_ARGUMENT] = identity
    else:
        kwargs["value"] = identity
    return functional.scaled_dot_product_attention(*args, **kwargs)
