"""The test of convergence, and the means that reach it sooner."""

import numpy as np
import pytest
import torch
from traffic import fairway

import wakecast
from wakecast.forecasters.papers.shared.frame import Sizes, Window
from wakecast.forecasters.papers.shared.paper_frame import PaperFrame
from wakecast.training import loop, plateau
from wakecast.training.muon import orthogonalised, weight_matrices
from wakecast.training.network import Network, seeded, to_batch
from wakecast.training.recipe import Recipe
from wakecast.training.run import Run
from wakecast.training.trainers import draw_full_batches

EPOCHS = np.arange(1, 400)


@pytest.mark.parametrize(
    ("scores", "converged"),
    [
        (1 + 0.7**EPOCHS, True),
        (-1 + 0.7**EPOCHS, True),
        (1 + (np.log(EPOCHS / 9)) ** 2, True),  # overfits
        (EPOCHS**-0.1, False),  # ever slower, but it never ends
        (np.ones(99), False),  # stuck
        ([2, *np.ones(11)], False),  # too soon to tell
    ],
)
def test_only_a_lasting_plateau_is_convergence(scores, converged):
    assert plateau.has_converged(list(scores)) == converged


def test_the_rate_falls_only_at_a_stall():
    recipe = Recipe(100, learning_rate=1, schedule="plateau").fitted(1000, None)
    assert [recipe.rate_at(5000, stalls) for stalls in range(3)] == pytest.approx([1, 0.3, 0.09])


@pytest.mark.parametrize("shape", [(2, 6, 20), (2, 20, 6)])
def test_muon_keeps_a_steps_directions_and_evens_out_their_lengths(shape):
    with seeded(0):
        left, _, right = torch.linalg.svd(torch.randn(shape), full_matrices=False)
    evened = left.mT @ orthogonalised(left * torch.logspace(0, -2, 6) @ right) @ right.mT
    torch.testing.assert_close(evened, torch.eye(6).expand(2, 6, 6), atol=0.35, rtol=0)


def test_muon_leaves_embeddings_and_vectors_to_adam():
    layers = torch.nn.ModuleList(
        [torch.nn.EmbeddingBag(9, 3), torch.nn.Linear(3, 1), torch.nn.Conv1d(2, 4, 3)]
    )
    assert [tuple(weights.shape) for weights in weight_matrices(layers)] == [(4, 2, 3)]


def test_full_batches_use_every_case_equally_even_if_there_are_few():
    assert draw_full_batches(torch.arange(4), batch_size=5, count=3).flatten().bincount().tolist() == [5] * 3


class Line(Network):
    def __init__(self):
        super().__init__()
        with seeded(0):
            self.layers = torch.nn.Sequential(torch.nn.Dropout(0.1), torch.nn.Linear(2, 2))

    def loss(self, batch):
        return ((self.layers(batch["x"]) - batch["x"].flip(1)) ** 2).mean()


def training(seed, **options):
    cases = {"x": np.random.default_rng(0).normal(size=(40, 2))}
    recipe = Recipe(200, 16, 0.1, schedule="plateau", epoch_batches=4, optimiser="muon")
    return loop.Training(Line(), cases, cases, recipe, Run(seed, device="cpu", progress=False, **options))


def test_a_run_is_the_same_alone_beside_another_and_after_a_break(tmp_path):
    alone = training(0)
    alone.complete()
    assert alone.has_converged
    assert alone.progress.epochs_done < 200

    beside = [training(1), training(0)]
    loop.train_side_by_side(beside)
    assert beside[0].progress.scores != beside[1].progress.scores == alone.progress.scores

    turns = training(0, checkpoint=tmp_path / "run").turns(replay=False)
    for _ in range(alone.progress.epochs_done - 3):
        next(turns)
    epochs = []
    resumed = training(0, checkpoint=tmp_path / "run", on_epoch=epochs.append)
    resumed.complete()
    assert [epoch.number for epoch in epochs] == list(range(1, alone.progress.epochs_done + 1))
    assert [epoch.training_loss for epoch in epochs] == alone.progress.losses
    assert resumed.progress.scores == alone.progress.scores


def test_standardising_is_only_a_linear_map_at_each_end_of_the_layers():
    sizes = Sizes(window=3, inputs=4, position_inputs=2, steps=2, means=4, outputs=7)
    random = np.random.default_rng(0)
    fixes = random.normal([4, 50, 10, 180, 0], [0.1, 0.1, 2, 30, 1], (20, 5, 5))
    window, truth = Window(fixes[:, :3]), fixes[:, 3:]
    plain, standard = PaperFrame(sizes), PaperFrame(sizes, standardise=True)
    for frame in (plain, standard):
        frame.fit(window, truth, None)
    batch = to_batch(plain.encode(window, truth))
    seen = torch.cat([standard.inputs(batch).past, standard.teacher(batch)], 1).flatten(0, 1)
    assert seen.mean(0).tolist() == pytest.approx([0] * 4, abs=1e-4)
    assert seen.std(0, correction=0).tolist() == pytest.approx([1] * 4, abs=1e-4)

    output = torch.tensor(random.normal(size=(20, 2, 7)), dtype=torch.float32)
    absorbed = output.clone()
    absorbed[..., :4] = output[..., :4] * standard.unit + standard.origin
    absorbed[..., 4:6] += standard.unit[:2].log()
    assert standard.loss(output, batch).item() == pytest.approx(plain.loss(absorbed, batch).item(), rel=1e-4)
    for ours, theirs in zip(standard.decode(window, output), plain.decode(window, absorbed), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=0.01)


def test_a_standardised_model_forecasts_the_same_after_saving(tmp_path):
    reports = fairway(12)
    model = wakecast.train(reports, "gru", frame="paper", history="3m", standardise=True, epochs=1)
    model.save(tmp_path / "model")
    assert wakecast.load(tmp_path / "model").predict(reports).equals(model.predict(reports))
