"""Train the networks that weigh the ways through a gap, and that size its ellipses.

    python scripts/make_filling_weights.py AIS_2020_01_01.zip ferries.parquet

Gaps are cut out of real tracks, outside the waters on which wakecast is measured. The examples are kept in
`--work`, so running it again only trains again.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl
import torch
from pretraining.holdout import read_unseen
from pretraining.running import cached, start, weights_parser
from torch import Tensor, nn

import wakecast
from wakecast.core.arrays import Arrays, join
from wakecast.evaluation.gap_cases import cut_gaps, true_xyz
from wakecast.filling import network
from wakecast.filling.candidates import PARTS, Candidates, Chart, compared, find_candidates
from wakecast.filling.ellipses import scatter_of
from wakecast.filling.gaps import Gaps, as_points, find_gaps, in_batches
from wakecast.filling.paths import medians
from wakecast.filling.voyages import find_voyages
from wakecast.memory.merging import merged, to_minutes
from wakecast.memory.passages import Passages
from wakecast.training.torch_backend import torch_backend

SHORTEST_S = 300.0
LONGEST_S = 12 * 3600.0


class Round(NamedTuple):
    shortest_s: float
    longest_s: float
    heard_s: float  # between two gaps. With none, the traffic is as a satellite hears it
    memory_share: float  # of the period, in which the traffic is only memory
    examples: int


ROUNDS = (
    Round(1200, 14_400, 600, 0.65, 5000),
    Round(300, 10_800, 5400, 0.0, 5000),
    Round(1800, LONGEST_S, 3600, 0.0, 2500),
    Round(600, 14_400, 0, 0.0, 2500),
)
LEAST_SAILING_MINUTES = 30
WIDTH = 48
EPOCHS = 12
BATCH = 128
COVERAGE = 0.9
TORCH = torch_backend(torch.device("cpu"), nn.Identity())


def examples_of(reports: pl.DataFrame, round_number: int, most: int) -> Arrays:
    shortest_s, longest_s, heard_s, memory_share, _ = ROUNDS[round_number]
    random = np.random.default_rng(round_number)
    # Many files give no types, or positions only.
    ship = pl.col("mmsi").hash(round_number) % 10
    hidden = {"vessel_type": ship < 3, "length": ship < 3, "sog": ship < 2, "cog": ship < 2}
    reports = reports.with_columns(
        pl.when(~is_hidden).then(name) for name, is_hidden in hidden.items() if name in reports.columns
    )
    is_memory = pl.col("time") < pl.col("time").quantile(memory_share, "nearest")
    whole = wakecast.clean(reports.filter(~is_memory))
    cut = cut_gaps(whole, shortest_s, longest_s, heard_s, random)
    shown = wakecast.clean(cut.shown)
    known = [shown, wakecast.clean(reports.filter(is_memory))] if memory_share else [shown]
    chart = Chart.of(merged(to_minutes(Passages.from_tracks(tracks, 1800.0)) for tracks in known))

    gaps = find_gaps(shown, find_voyages(shown, SHORTEST_S, LONGEST_S), SHORTEST_S)
    keys = zip(whole.mmsi[cut.first], whole.time_s[cut.first], whole.time_s[cut.last], strict=True)
    number_of = {key: number for number, key in enumerate(keys)}

    def cut_numbers(some: Gaps) -> np.ndarray:
        return np.array([number_of.get(key, -1) for key in zip(some.mmsi, *some.time_s.T, strict=True)])

    usable = np.flatnonzero((cut_numbers(gaps) >= 0) & ~gaps.is_still)
    parts = []
    for some, nodes in in_batches(gaps[np.sort(random.permutation(usable)[:most])]):
        candidates = find_candidates(chart, some, nodes)
        number = cut_numbers(some)
        xyz = true_xyz(whole, cut.first[number], cut.last[number], np.linspace(0, 1, 2 * PARTS + 1))
        stride = max((nodes - 1) // (2 * PARTS), 1)
        paths_m = candidates.paths_m[..., ::stride]
        if nodes <= 2 * PARTS:
            halfway_m = (paths_m[..., :-1] + paths_m[..., 1:]) / 2
            paths_m = np.insert(paths_m, np.arange(1, nodes), halfway_m, axis=-1)
        arrays = candidates._replace(paths_m=paths_m)._asdict()
        arrays |= {f"gap_{name}": values for name, values in vars(some).items() if name != "frames"}
        parts.append(arrays | {"truth_m": as_points(some.frames.project(xyz)).astype(np.complex64)})
    return join(parts)


def all_examples(files: list[str]) -> Arrays:
    """The first file gives most of them."""
    parts = []
    for file in files:
        reports = read_unseen([file])
        if "sog" in reports.columns:
            reports = reports.filter((pl.col("sog") > 2).sum().over("mmsi") >= LEAST_SAILING_MINUTES)
        for number, gap_round in enumerate(ROUNDS):
            most = gap_round.examples if file == files[0] else gap_round.examples // 6
            parts.append(examples_of(reports, number, most))
            print(file, number, len(parts[-1]["exists"]), flush=True)
    return join(parts)


def layers(name: str, inputs: np.ndarray, sizes: dict[str, tuple[int, int]]) -> nn.Module:
    module = nn.ModuleDict({layer: nn.Linear(*size) for layer, size in sizes.items()})
    module.register_buffer(f"{name}_mean", torch.from_numpy(inputs.mean(axis=0, dtype=float)).float())
    deviation = inputs.std(axis=0, dtype=float).clip(min=0.3)
    module.register_buffer(f"{name}_deviation", torch.from_numpy(deviation).float())
    return module


def train(module: nn.Module, count: int, loss_of: Callable[[dict, Tensor], Tensor]) -> Arrays:
    optimiser = torch.optim.AdamW(module.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 8e-3, EPOCHS * (count // BATCH))
    for epoch in range(EPOCHS):
        losses = []
        for rows in torch.randperm(count)[: count // BATCH * BATCH].split(BATCH):
            loss = loss_of(module.state_dict(keep_vars=True), rows)
            optimiser.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(module.parameters(), 1.0)
            optimiser.step()
            schedule.step()
            losses.append(loss.item())
        print(f"epoch {epoch + 1}: loss {np.mean(losses):.4f}", flush=True)
    return {name: tensor.numpy() for name, tensor in module.state_dict().items()}


def train_weighing(gaps: Gaps, candidates: Candidates, truth_m: np.ndarray) -> Arrays:
    """By the energy score, which is least for the true probabilities."""
    error_m = abs(compared(candidates.paths_m) - compared(truth_m)[:, None]).mean(axis=-1)
    reach_m = gaps.reach_m.astype(np.float32)
    error = torch.from_numpy(error_m / reach_m[:, None])
    apart = torch.from_numpy(candidates.apart_m / reach_m[:, None, None])
    # Long gaps count for more than short ones, but a few wild ones must not decide all.
    typical_m = np.median(np.where(candidates.exists, error_m, error_m[:, -1:]), axis=1)
    importance = torch.from_numpy(reach_m / np.sqrt(1000 * (typical_m + 100)))
    features = torch.from_numpy(candidates.features)
    exists = torch.from_numpy(candidates.exists)

    def loss_of(weights: dict, rows: Tensor) -> Tensor:
        probability = network.probabilities(weights, features[rows], exists[rows], apart[rows], TORCH)
        spread = (apart[rows] @ probability[..., None])[..., 0]
        return (importance[rows] * (probability * (error[rows] - spread / 2)).sum(-1)).mean()

    square = (WIDTH, WIDTH)
    sizes = {"first": (features.shape[-1], WIDTH), "second": square, "own": square, "others": square}
    sizes |= {"agreement": (len(network.AGREEMENTS) + 1, WIDTH), "early": (WIDTH, 1), "late": (WIDTH, 1)}
    return train(
        layers("candidate", candidates.features[::5][candidates.exists[::5]], sizes), len(gaps), loss_of
    )


def train_ellipses(weights: Arrays, gaps: Gaps, candidates: Candidates, truth_m: np.ndarray) -> Arrays:
    """The elongation by likelihood, and the size as the 90% quantile."""
    apart = candidates.apart_m / gaps.reach_m[:, None, None].astype(np.float32)
    probability = network.probabilities(weights, candidates.features, candidates.exists, apart)
    paths_m = medians(candidates.paths_m, probability)
    scatter = scatter_of(gaps, paths_m, candidates, probability)
    miss_m = (truth_m - paths_m) * scatter.along.conj()
    misses = np.stack([miss_m.real / scatter.along_m, miss_m.imag / scatter.across_m], axis=-1)
    misses = torch.from_numpy(misses[:, 1:-1]).float()
    features = torch.from_numpy(scatter.features[:, 1:-1])

    def loss_of(weights: dict, rows: Tensor) -> Tensor:
        size, elongation = network.ellipse_factors(weights, features[rows], TORCH).unbind(-1)
        along, across = misses[rows].unbind(-1)
        radius = torch.log((along / elongation.exp()) ** 2 + (across * elongation.exp()) ** 2 + 0.01) / 2
        excess = radius.detach() - size
        return (torch.maximum(COVERAGE * excess, (COVERAGE - 1) * excess) + 0.2 * radius).mean()

    sizes = {"ellipse_first": (features.shape[-1], WIDTH), "ellipse_last": (WIDTH, 2)}
    return train(
        layers("ellipse", scatter.features[:, 1:-1:3].reshape(-1, features.shape[-1]), sizes),
        len(gaps),
        loss_of,
    )


def main() -> None:
    arguments = start(weights_parser(__doc__, network.BASE_FILE, "build/filling"))
    torch.manual_seed(arguments.seed)
    examples = cached(arguments.work / "examples.npz", lambda: all_examples(arguments.files))
    candidates = Candidates(*(examples[name] for name in Candidates._fields))
    own = {name.removeprefix("gap_"): values for name, values in examples.items() if name.startswith("gap_")}
    gaps = Gaps(frames=None, **own)
    weights = train_weighing(gaps, candidates, examples["truth_m"])
    weights |= train_ellipses(weights, gaps, candidates, examples["truth_m"])
    network.BASE_FORMAT.write(arguments.out, {"examples": len(gaps)}, weights)


if __name__ == "__main__":
    main()
