"""The forecasters by name. Each is imported when it is first used, since some need torch."""

from __future__ import annotations

import functools
import pkgutil
import re
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from wakecast.core.errors import SettingError, first_line, require_choice
from wakecast.core.extras import require_train_extra
from wakecast.forecasters.settings import parse_settings

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

    from wakecast.core.timing import Timing
    from wakecast.forecasters.protocol import Forecaster

DEFAULT = "wake"
BASELINE = "dead-reckoning"
PAPERS = ("tcn-abilstm", "seq2seq-ca", "ab-lgru", "atten-lstm", "dqe-stien")
COMPARED_BY_DEFAULT = (DEFAULT, "routes", "kalman", BASELINE)
_NAME = re.compile(r"[A-Za-z][\w-]*")


class Entry(NamedTuple):
    location: str  # module:Class, within this package
    summary: str
    preset: Mapping[str, object] = {}


_RECURRENT = "papers.recurrent:Recurrent"
_CONVOLUTIONAL = "papers.convolutional:Convolutional"
_SEQ2SEQ = "papers.seq2seq_ca:Seq2SeqCa"
_DQE_STIEN = "papers.dqe_stien:DqeStien"
_ENTRIES = {
    DEFAULT: Entry("wake.forecaster:Wake", "Route memory, weighed by a neural network. The default."),
    "routes": Entry("baselines.routes:Routes", "The mean of the nearest past passages."),
    "kalman": Entry("baselines.kalman:Kalman", "A constant-velocity Kalman filter."),
    BASELINE: Entry("baselines.dead_reckoning:DeadReckoning", "Holds the reported speed and course."),
    # The five papers.
    "tcn-abilstm": Entry(
        "papers.tcn_abilstm:TcnAbilstm", "Paper: causal convolutions, attention, then a Bi-LSTM."
    ),
    "seq2seq-ca": Entry(_SEQ2SEQ, "Paper: an LSTM encoder-decoder with concatenation attention."),
    "ab-lgru": Entry("papers.ab_lgru:AbLgru", "Paper: a forward LSTM beside a backward GRU."),
    "atten-lstm": Entry(
        "papers.atten_lstm:AttenLstm", "Paper: attends to its own past and to ships within 6 nmi."
    ),
    "dqe-stien": Entry(_DQE_STIEN, "Paper: two Transformer encoders, a convolution and a GRU."),
    # What they compare with.
    "rnn": Entry(_RECURRENT, "A plain recurrent network.", {"cell": "rnn"}),
    "lstm": Entry(_RECURRENT, "An LSTM."),
    "gru": Entry(_RECURRENT, "A GRU.", {"cell": "gru"}),
    "bi-lstm": Entry(_RECURRENT, "A bidirectional LSTM.", {"both_ways": True}),
    "bi-gru": Entry(_RECURRENT, "A bidirectional GRU.", {"cell": "gru", "both_ways": True}),
    "bilstm-attention": Entry(
        _RECURRENT, "A Bi-LSTM, then attention over time.", {"both_ways": True, "attend": True}
    ),
    "seq2seq": Entry(_SEQ2SEQ, "seq2seq-ca with no attention.", {"attention": "none"}),
    **{
        f"seq2seq-{kind}": Entry(_SEQ2SEQ, f"seq2seq-ca with {kind} attention.", {"attention": kind})
        for kind in ("dot", "cosine", "additive", "bilinear")
    },
    "ga-bp": Entry("papers.ga_bp:GaBp", "A feed-forward network, started by a genetic algorithm."),
    "cnn": Entry(_CONVOLUTIONAL, "A convolutional network."),
    "cnn-gru": Entry(_CONVOLUTIONAL, "Convolutions, then a GRU.", {"cell": "gru"}),
    "cnn-lstm": Entry(_CONVOLUTIONAL, "Convolutions, then an LSTM.", {"cell": "lstm"}),
    "position-kalman": Entry("papers.classical:PositionKalman", "A Kalman filter with no velocity."),
    "holt-winters": Entry("papers.classical:HoltWinters", "Additive exponential smoothing."),
    "arima": Entry("papers.classical:Arima", "ARIMA(2,1,0)."),
    "traisformer": Entry(
        "papers.traisformer:Traisformer", "A causal Transformer over binned states, sampled."
    ),
    "dqe-stien-no-cleaning": Entry(_DQE_STIEN, "dqe-stien without HMC-LODH.", {"cleaning": "standard"}),
    "dqe-stien-no-motion": Entry(_DQE_STIEN, "dqe-stien without speed and course.", {"motion": False}),
    "dqe-stien-no-convolution": Entry(
        _DQE_STIEN, "dqe-stien without its convolution.", {"convolution": False}
    ),
    "dqe-stien-no-encoders": Entry(_DQE_STIEN, "dqe-stien without its encoders.", {"encoders": False}),
    "dqe-stien-lstm": Entry(_DQE_STIEN, "dqe-stien with an LSTM decoder.", {"cell": "lstm"}),
}


class _Registered(NamedTuple):
    kind: type[Forecaster]
    preset: Mapping[str, object]


_REGISTERED: dict[str, _Registered] = {}


def register(name: str, kind: type, /, **settings: object) -> None:
    """Make a forecaster or a PyTorch module of your own known by a name, wherever a model is named.

    An installed package can do the same with an entry point in the group `wakecast.models`.

    Args:
        name: Letters, digits and hyphens.
        kind: A subclass of `wakecast.Forecaster` or of `torch.nn.Module`. A module is made as `kind(sizes)`,
            and maps `[batch, sizes.window, sizes.inputs]` to `[batch, sizes.steps, sizes.outputs]`. The other
            parameters of its constructor become settings.
        **settings: Other defaults for this name, such as those of an ablation.

    Raises:
        SettingError: The name is taken or has other characters, `kind` is neither, or a setting is wrong.

    Example:
        >>> class HalfSpeed(wakecast.Forecaster):
        ...     def forecast(self, history):
        ...         return wakecast.Forecast.along(history, history.dead_reckoning_m(self.timing.leads_s / 2))
        >>> wakecast.register("half-speed", HalfSpeed)
    """
    if name in _ENTRIES or not _NAME.fullmatch(name):
        raise SettingError(f"{name!r} is taken, or is not a name of letters, digits and hyphens")
    forecaster = _as_forecaster(name, kind)
    parse_settings(forecaster.Settings, settings)
    _REGISTERED[name] = _Registered(forecaster, settings)


def _as_forecaster(name: str, kind: Any) -> type[Forecaster]:
    if not isinstance(kind, type):
        raise SettingError(f"the model {name} must be a class, not an instance of {type(kind).__name__}")
    if hasattr(kind, "Settings") and hasattr(kind, "forecast"):
        return kind
    # Whoever has a module has imported PyTorch. Others should not wait for it.
    torch = sys.modules.get("torch")
    if torch is None or not issubclass(kind, torch.nn.Module):
        raise SettingError(f"the model {name} must be a subclass of wakecast.Forecaster or torch.nn.Module")
    return pkgutil.resolve_name("wakecast.forecasters.papers.modules:forecaster_of")(kind)


def models() -> dict[str, str]:
    """List the models: those of wakecast, of installed packages, and of `register`.

    Returns:
        The name of each model, with a line about it.

    Example:
        >>> names = list(wakecast.models())
    """
    own = {name: _summary_of(entry.kind) for name, entry in _REGISTERED.items()}
    installed = {name: f"From {point.value}." for name, point in _installed().items()}
    return {name: entry.summary for name, entry in _ENTRIES.items()} | installed | own


def is_model(name: object) -> bool:
    # A file's path is ruled out first, since listing the installed packages is slow.
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        return False
    return name in _ENTRIES or name in models()


def kind_of(name: str) -> type[Forecaster]:
    if name in _ENTRIES:
        try:
            return pkgutil.resolve_name(f"wakecast.forecasters.{_ENTRIES[name].location}")
        except ImportError:
            require_train_extra(f"the model {name}")
            raise
    require_choice("model", name, models())
    if name not in _REGISTERED:
        try:
            register(name, _installed()[name].load())
        except (ImportError, AttributeError) as error:
            raise SettingError(f"cannot load the model {name}: {first_line(error)}") from None
    return _REGISTERED[name].kind


def _summary_of(kind: type[Forecaster]) -> str:
    return (kind.__doc__ or "Your own.").strip().partition("\n")[0]


@functools.cache
def _installed() -> dict[str, EntryPoint]:
    from importlib.metadata import entry_points  # slow to import, and most runs do without

    return {
        point.name: point for point in entry_points(group="wakecast.models") if point.name not in _ENTRIES
    }


def default_timing(name: str, given: Mapping[str, object]) -> Timing:
    timing, _ = kind_of(name).defaults(_with_preset(name, given))
    return timing


def settings_of(name: str, given: Mapping[str, object]) -> Any:
    kind = kind_of(name)
    chosen = _with_preset(name, given)
    _, defaults = kind.defaults(chosen)
    for setting in chosen.keys() & kind.presets.keys():
        require_choice(setting, str(chosen.pop(setting)), kind.presets[setting])
    return parse_settings(kind.Settings, {**defaults, **chosen})


def _with_preset(name: str, given: Mapping[str, object]) -> dict[str, object]:
    entry = _ENTRIES.get(name) or _REGISTERED[name]
    return {**entry.preset, **given}


def create(name: str, timing: Timing, given: Mapping[str, object]) -> Forecaster:
    return kind_of(name)(timing, settings_of(name, given))
