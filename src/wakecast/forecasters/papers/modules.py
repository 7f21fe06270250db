"""Makes a forecaster of a plain `nn.Module`, which then runs in both frames like the papers' networks."""

import dataclasses
import inspect
from collections.abc import Mapping
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from wakecast.core.errors import SettingError, first_line, require_choice
from wakecast.forecasters.papers.shared.attention import KINDS
from wakecast.forecasters.papers.shared.forecaster import SequenceForecaster
from wakecast.forecasters.papers.shared.frame import Inputs, Sizes
from wakecast.forecasters.papers.shared.settings import SequenceSettings
from wakecast.forecasters.protocol import Needs
from wakecast.forecasters.settings import bounded
from wakecast.tracks.neighbours import MAX_STEPS

_SETTING_TYPES = (bool, int, float, str)
# The one shared setting that belongs to the layers, and not to their frame or training.
_HIDDEN = "hidden"
_NEIGHBOURS = "neighbours"
_DEFAULT_NEIGHBOURS = 4
_TRIAL_CASES = 3


class ModuleLayers(nn.Module):
    """Calls a user's module with the inputs that it asks for, and checks what it returns."""

    def __init__(self, kind: type[nn.Module], sizes: Sizes, settings: Any) -> None:
        super().__init__()
        self.sizes = sizes
        self.name = kind.__name__
        self.extra_inputs = _extra_inputs(kind)
        self.module = kind(sizes, **{name: getattr(settings, name) for name in _own_defaults(kind)})
        self.attentions: Mapping[str, str] = _declared_attentions(self.module)
        self._try_once(getattr(settings, _NEIGHBOURS, 0))

    def forward(self, inputs: Inputs) -> Tensor:
        if self.training and len(inputs.past) == 1:
            # An epoch may end on a batch of one case, which batch normalisation refuses.
            twice = Inputs._make(None if part is None else torch.cat([part, part]) for part in inputs)
            return self(twice)[:1]
        output = self.module(inputs.past, **{name: getattr(inputs, name) for name in self.extra_inputs})
        wanted = [len(inputs.past), self.sizes.steps, self.sizes.outputs]
        if isinstance(output, Tensor) and list(output.shape) == wanted:
            return output
        given = list(output.shape) if isinstance(output, Tensor) else f"a {type(output).__name__}"
        raise SettingError(
            f"{self.name}.forward must return a tensor [batch, sizes.steps, sizes.outputs], "
            f"here {wanted}, but it returned {given}"
        )

    @torch.no_grad()
    def _try_once(self, neighbours: int) -> None:
        """Finds a wrong size before any training, and gives lazy layers their weights."""
        sizes = self.sizes
        inputs = Inputs(
            past=torch.zeros(_TRIAL_CASES, sizes.window, sizes.inputs),
            start=torch.zeros(_TRIAL_CASES, sizes.means),
            neighbours=torch.zeros(_TRIAL_CASES, neighbours, min(sizes.window, MAX_STEPS), sizes.inputs),
            present=torch.ones(_TRIAL_CASES, neighbours),
        )
        try:
            self.eval()(inputs)
        except SettingError:
            raise
        except (RuntimeError, IndexError, ValueError) as error:
            raise SettingError(
                f"{self.name}.forward fails on a tensor [batch, sizes.window, sizes.inputs], "
                f"here {list(inputs.past.shape)}: {first_line(error)}"
            ) from error
        if not any(weights.requires_grad for weights in self.parameters()):
            raise SettingError(f"{self.name} has no weights to train")


class ModuleForecaster(SequenceForecaster):
    """The base of the forecasters that `forecaster_of` makes."""

    presets: ClassVar[Mapping[str, tuple[str, ...]]] = {}  # there is no paper to take a size from

    @property
    def needs(self) -> Needs:
        return dataclasses.replace(super().needs, neighbours=getattr(self.settings, _NEIGHBOURS, 0))


def forecaster_of(kind: type[nn.Module]) -> type[SequenceForecaster]:
    """The module's constructor takes `sizes`. Its other parameters become settings."""

    class Layers(ModuleLayers):
        def __init__(self, sizes: Sizes, settings: Any) -> None:
            super().__init__(kind, sizes, settings)

    members = {
        "__doc__": kind.__doc__,
        "Layers": Layers,
        "Settings": _settings_class(kind),
        "gaussian": getattr(kind, "gaussian", False) is True,
    }
    return type(kind.__name__, (ModuleForecaster,), members)


def _settings_class(kind: type[nn.Module]) -> type[Any]:
    own = _own_defaults(kind)
    shared = {field.name for field in dataclasses.fields(SequenceSettings)} - {_HIDDEN}
    for name in own.keys() & shared:
        raise SettingError(
            f"{kind.__name__} has a parameter {name}, which is a setting of training: rename it"
        )
    fields: list[Any] = [
        (name, type(default), default) for name, default in own.items() if name != _NEIGHBOURS
    ]
    if _HIDDEN not in own:
        # A class variable is no field, so a `hidden` that would change nothing is refused.
        fields.append((_HIDDEN, ClassVar[int], 0))
    if _NEIGHBOURS in own or {_NEIGHBOURS, "present"} & set(_extra_inputs(kind)):
        fields.append((_NEIGHBOURS, int, bounded(own.get(_NEIGHBOURS, _DEFAULT_NEIGHBOURS), 1, 128)))
    return dataclasses.make_dataclass(
        f"{kind.__name__}Settings", fields, bases=(SequenceSettings,), frozen=True
    )


def _own_defaults(kind: type[nn.Module]) -> dict[str, Any]:
    """The constructor's parameters that can be settings. Those of other types keep their defaults."""
    parameters = _named_parameters(kind.__init__)
    if not parameters or any(parameter.default is parameter.empty for parameter in parameters[1:]):
        raise SettingError(
            f"{kind.__name__} must be made as {kind.__name__}(sizes): it takes the sizes of its input and "
            "output first, and any other parameter has a default"
        )
    return {
        parameter.name: parameter.default
        for parameter in parameters[1:]
        if type(parameter.default) in _SETTING_TYPES
    }


def _extra_inputs(kind: type[nn.Module]) -> list[str]:
    """The fields of `Inputs` that `forward` names, after the past."""
    offered = Inputs._fields[1:]
    parameters = _named_parameters(kind.forward)
    if not parameters:
        raise SettingError(f"{kind.__name__} needs a method forward(self, past)")
    for parameter in parameters[1:]:
        if parameter.name not in offered and parameter.default is parameter.empty:
            raise SettingError(
                f"{kind.__name__}.forward asks for {parameter.name}, but after the past it can get only "
                f"{', '.join(offered)}"
            )
    return [parameter.name for parameter in parameters[1:] if parameter.name in offered]


def _declared_attentions(module: nn.Module) -> Mapping[str, str]:
    declared = getattr(module, "attentions", None)
    # A module may well have this name for a list of its layers.
    if not isinstance(declared, dict):
        return {}
    for kind in declared.values():
        require_choice("kind of attention", kind, KINDS)
    return declared


def _named_parameters(method: Any) -> list[inspect.Parameter]:
    """Without `self`, `*args` and `**kwargs`."""
    _, *parameters = inspect.signature(method).parameters.values()
    return [each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
