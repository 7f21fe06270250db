"""GA-BP, which Atten-LSTM compares with, in that paper's frame.

One hidden layer, trained by back-propagation from the weights that a genetic algorithm found best. The
paper only names it; the algorithm here keeps the fittest, picks parents by tournament, crosses them gene
by gene, and mutates.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from wakecast.core.arrays import Arrays
from wakecast.forecasters.papers.atten_lstm import PAPER
from wakecast.forecasters.papers.shared.forecaster import SequenceForecaster
from wakecast.forecasters.papers.shared.frame import Inputs, Sizes
from wakecast.forecasters.papers.shared.layers import Dense
from wakecast.forecasters.papers.shared.settings import SequenceSettings
from wakecast.forecasters.settings import bounded
from wakecast.training.network import to_batch

_FITNESS_CASES = 256
_TOURNAMENT_SIZE = 2
_CROSSOVER_SHARE = 0.5
_MUTATION_SHARE = 0.05
_MUTATION_SIZE = 0.05


@dataclass(frozen=True)
class GaBpSettings(SequenceSettings):
    population: int = bounded(24, 2, 1000)
    generations: int = bounded(20, 0, 1000)


class GaBpLayers(nn.Module):
    def __init__(self, sizes: Sizes, settings: GaBpSettings) -> None:
        super().__init__()
        self.hidden = nn.Linear(sizes.window * sizes.inputs, settings.hidden)
        self.dense = Dense(settings.hidden, sizes)

    def forward(self, inputs: Inputs) -> Tensor:
        return self.dense(self.hidden(inputs.past.flatten(1)).tanh())


class GaBp(SequenceForecaster):
    Settings = GaBpSettings
    Layers = GaBpLayers
    paper = PAPER

    @torch.no_grad()
    def choose_starting_weights(self, training: Arrays) -> None:
        """Evolve the weights. An individual is one vector of all of them, and a lower loss is fitter."""
        batch = to_batch(training, torch.randperm(len(training["past"]))[:_FITNESS_CASES])
        parameters = list(self.network.layers.parameters())

        def loss(genes: Tensor) -> Tensor:
            vector_to_parameters(genes.clone(), parameters)
            return self.network.loss(batch)

        def fittest_first(population: Tensor) -> Tensor:
            return population[torch.stack([loss(genes) for genes in population]).argsort()]

        # Random signs give different individuals, each with weights of the right size for its layer.
        founder = parameters_to_vector(parameters)
        signs = (2 * torch.rand(self.settings.population, len(founder)) - 1).sign()
        population = fittest_first(founder * signs)
        for _ in range(self.settings.generations):
            population = fittest_first(_next_generation(population))
        vector_to_parameters(population[0].clone(), parameters)


def _next_generation(population: Tensor) -> Tensor:
    """From a population with the fittest first: that individual, and children in place of all others."""
    size = len(population)
    # Each of two parents is the winner of a tournament, in which the lowest rank wins.
    ranks = torch.randint(size, (2, size - 1, _TOURNAMENT_SIZE))
    mothers, fathers = population[ranks.amin(-1)]
    children = torch.where(torch.rand_like(mothers) < _CROSSOVER_SHARE, mothers, fathers)
    mutations = _MUTATION_SIZE * torch.randn_like(children)
    mutated = torch.rand_like(children) < _MUTATION_SHARE
    children = torch.where(mutated, children + mutations, children)
    return torch.cat([population[:1], children])
