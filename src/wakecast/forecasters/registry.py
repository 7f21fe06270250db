"""The forecasters by name. Each is imported when it is first used, since some need torch."""

from __future__ import annotations

import pkgutil
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from wakecast.core.errors import require_choice
from wakecast.forecasters.settings import parse_settings

if TYPE_CHECKING:
    from wakecast.core.forecaster import Forecaster
    from wakecast.core.timing import Timing

DEFAULT, BASELINE = "wake", "dead-reckoning"
PAPERS = ("tcn-abilstm", "seq2seq-ca", "ab-lgru", "atten-lstm", "dqe-stien")
COMPARED_BY_DEFAULT = (DEFAULT, "routes", "kalman", BASELINE)


class Entry(NamedTuple):
    location: str
    summary: str
    preset: Mapping[str, object] = {}


_RECURRENT, _CONVOLUTIONAL = "papers.recurrent:Recurrent", "papers.convolutional:Convolutional"
_SEQ2SEQ, _DQE_STIEN = "papers.seq2seq_ca:Seq2SeqCa", "papers.dqe_stien:DqeStien"
_ENTRIES = {
    DEFAULT: Entry("wake.forecaster:Wake", "Route memory, weighed by a neural network. The default."),
    "routes": Entry("routes:Routes", "The mean of the nearest past passages."),
    "kalman": Entry("kalman:Kalman", "A constant-velocity Kalman filter."),
    BASELINE: Entry("dead_reckoning:DeadReckoning", "Holds the reported speed and course."),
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
    "dqe-stien-no-cleaning": Entry(_DQE_STIEN, "dqe-stien without HMC-LODH.", {"cleaning": "standard"}),
    "dqe-stien-no-motion": Entry(_DQE_STIEN, "dqe-stien without speed and course.", {"motion": False}),
    "dqe-stien-no-convolution": Entry(
        _DQE_STIEN, "dqe-stien without its convolution.", {"convolution": False}
    ),
    "dqe-stien-no-encoders": Entry(_DQE_STIEN, "dqe-stien without its encoders.", {"encoders": False}),
    "dqe-stien-lstm": Entry(_DQE_STIEN, "dqe-stien with an LSTM decoder.", {"cell": "lstm"}),
}


def models() -> dict[str, str]:
    """The name of every model, with a line about it."""
    return {name: entry.summary for name, entry in _ENTRIES.items()}


def kind_of(name: str) -> type[Forecaster]:
    require_choice("model", name, _ENTRIES)
    return pkgutil.resolve_name(f"wakecast.forecasters.{_ENTRIES[name].location}")


def default_timing(name: str, given: Mapping[str, object]) -> Timing:
    return kind_of(name).defaults(given)[0]


def settings_of(name: str, given: Mapping[str, object]) -> Any:
    kind = kind_of(name)
    return parse_settings(kind.Settings, {**kind.defaults(given)[1], **_ENTRIES[name].preset, **given})


def create(name: str, timing: Timing, given: Mapping[str, object]) -> Forecaster:
    return kind_of(name)(timing, settings_of(name, given))
