"""`Model.attention`: each weight is the network's own, under the right label."""

import numpy as np
import polars as pl
import pytest
import torch
import traffic
from torch import nn

import wakecast
from wakecast import SettingError, TooLittleDataError
from wakecast.forecasters.papers.shared.recording import AttentionRecorder
from wakecast.pipeline.attention import MODELS_WITH_ATTENTION

AT = traffic.minute(1060)
UNTRAINED = {"horizon": "5m", "history": "5m", "epochs": 0}
LAYERS = {
    "wake": {"route memory": "passage"},
    "tcn-abilstm": {"temporal attention": "time"},
    "seq2seq-ca": {"temporal attention": "time"},
    "atten-lstm": {"temporal attention": "time", "spatial attention": "neighbour"},
    "dqe-stien": {"position encoder, layer 1": "time", "motion encoder, layer 1": "time"},
    "bilstm-attention": {"temporal attention": "time"},
    "traisformer": {"layer 1": "time"},
}


@pytest.fixture(autouse=True)
def no_plugins(monkeypatch):
    monkeypatch.setattr("wakecast.forecasters.registry._REGISTERED", {})


@pytest.mark.parametrize("name", MODELS_WITH_ATTENTION)
def test_each_model_gives_weights_that_add_up_and_a_panel_per_layer(trained, later, name):
    attention = trained(name).attention(later, at=AT)
    table = attention.table
    assert dict(table.select("layer", "over").unique().rows()) == LAYERS[name]
    totals = table.group_by("case", "layer", "head", "query_s").agg(pl.col("weight").sum())
    assert totals["weight"].to_numpy() == pytest.approx(1, abs=1e-4)
    assert table["issued"].max() <= AT
    panels = [axes.get_title("left") for axes in attention.plot().axes if axes.get_title("left")]
    assert [title.partition(", mean")[0] for title in panels] == list(LAYERS[name])


def test_wake_gives_the_weights_that_its_map_shows(trained, later):
    model = trained("wake")
    passages = model.attention(later, at=AT).table.filter(pl.col("item") != "none")
    shown = model.forecast(later, at=AT).support["weight"]
    assert passages["weight"].max() == pytest.approx(shown.max())
    assert passages["ago_s"].min() > 0


class Fixed(nn.Module):
    """Attends to the oldest step, the third feature and the first neighbour."""

    def __init__(self, sizes):
        super().__init__()
        self.attentions = {"when": "time", "what": "feature by time", "who": "neighbour"}
        self.output = nn.Parameter(torch.zeros(sizes.steps, sizes.outputs))

    def forward(self, past, present):
        cases, steps, features = past.shape
        (99 * torch.eye(steps)[0]).expand(cases, -1)[..., None].softmax(1)
        torch.softmax((99 * torch.eye(features)[2]).expand_as(past), dim=-1)
        nn.Softmax(1)((99 * torch.eye(present.shape[1])[0]).expand_as(present))
        return self.output.expand(cases, -1, -1)


def test_the_labels_name_the_right_step_feature_and_neighbour(fairway):
    wakecast.register("fixed", Fixed)
    model = wakecast.train(fairway, "fixed", frame="paper", **UNTRAINED)
    ships = [traffic.straight(10, mmsi=mmsi, origin=(50 + mmsi**2 / 1000, 4)) for mmsi in (1, 2, 3)]
    attention = model.attention(pl.concat(ships), mmsi=1)
    chosen = attention.table.filter(pl.col("weight") > 0.5)
    assert chosen.filter(layer="when").select("item", "ago_s").rows() == [("4m ago", 240)]
    assert chosen.filter(layer="what").select("item", "query_s").rows() == [
        ("sog", query_s) for query_s in range(-240, 1, 60)
    ]
    neighbours = attention.table.filter(layer="who").select(
        "other_mmsi", pl.col("distance_m", "weight").round()
    )
    assert neighbours.rows() == [(2, 334, 1), (3, 890, 0)]
    assert attention.plot().axes[-1].get_yticklabels()[0].get_text() == "1: ship 2, 334 m off"
    assert attention._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        ({"a": "time", "b": "time"}, "names 2 layers, but the network ran 3"),
        ({"a": "feature", "b": "feature by time", "c": "neighbour"}, "'a' is declared as 'feature'"),
    ],
)
def test_a_wrong_declaration_is_refused(fairway, later, declared, message):
    wakecast.register("fixed", Fixed)
    model = wakecast.train(fairway, "fixed", **UNTRAINED)
    model.forecaster.network.layers.attentions = declared
    with pytest.raises(SettingError, match=message):
        model.attention(later, at=AT)


def test_hidden_weights_are_recorded_and_the_result_stays_the_same():
    steps = torch.rand(2, 5, 8, generator=torch.Generator().manual_seed(0))
    layer = nn.TransformerEncoderLayer(8, 2, 8, batch_first=True).eval()
    with torch.inference_mode(), AttentionRecorder() as recorder:
        encoded = layer(steps)
        attended = nn.functional.scaled_dot_product_attention(steps, steps, steps, is_causal=True)
    of_layer, of_function = recorder.weights
    torch.testing.assert_close(encoded, layer(steps))
    torch.testing.assert_close(of_layer, layer.self_attn(steps, steps, steps, average_attn_weights=False)[1])
    torch.testing.assert_close(of_function @ steps, attended)


def test_many_forecasts_keep_their_own_weights(trained, later):
    model = trained("atten-lstm")
    many = model.attention(later, every="1m").table
    assert many["case"].max() > 128
    last = many.filter(case=many["case"].max())
    alone = model.attention(
        later, at=last["issued"].dt.truncate("1m").dt.offset_by("1m")[0], mmsi=last["mmsi"][0]
    )
    np.testing.assert_allclose(alone.table["weight"], last["weight"], atol=1e-5)


@pytest.mark.parametrize("name", ["kalman", "lstm", "seq2seq", "dqe-stien-no-encoders"])
def test_a_model_without_attention_says_which_have_it(trained, later, name):
    with pytest.raises(SettingError, match=f"{name} has no attention weights. These have: wake, "):
        trained(name).attention(later, at=AT)


def test_too_few_or_too_many_weights_are_refused(trained, later, monkeypatch):
    model = trained("tcn-abilstm")
    with pytest.raises(TooLittleDataError, match="is moving"):
        model.attention(traffic.straight(10, knots=0))
    monkeypatch.setattr("wakecast.pipeline.attention.MAX_WEIGHTS", 5)
    with pytest.raises(SettingError, match="fewer cut-offs"):
        model.attention(later, at=AT)
