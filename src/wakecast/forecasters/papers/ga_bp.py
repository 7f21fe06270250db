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
from wakecast.training.loop import to_batch

_JUDGED_CASES = 256
_MUTATION_SHARE, _MUTATION_SIZE = 0.05, 0.05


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
    Settings, Layers = GaBpSettings, GaBpLayers
    paper = PAPER

    @torch.no_grad()
    def choose_starting_weights(self, lessons: Arrays) -> None:
        judged = to_batch(lessons, torch.randperm(len(lessons["past"]))[:_JUDGED_CASES])
        parameters, size = list(self.network.layers.parameters()), self.settings.population

        def loss(genes: Tensor) -> Tensor:
            vector_to_parameters(genes.clone(), parameters)
            return self.network.loss(judged)

        founder = parameters_to_vector(parameters)
        population = founder * (2 * torch.rand(size, len(founder)) - 1).sign()
        for generation in range(self.settings.generations + 1):
            population = population[torch.stack([loss(genes) for genes in population]).argsort()]
            if generation < self.settings.generations:
                # In a sorted population, the lower of two ranks wins their tournament.
                mothers, fathers = population[torch.randint(size, (2, size - 1, 2)).amin(-1)]
                children = torch.where(torch.rand_like(mothers) < 0.5, mothers, fathers)
                children += (
                    _MUTATION_SIZE
                    * torch.randn_like(children)
                    * (torch.rand_like(children) < _MUTATION_SHARE)
                )
                population = torch.cat([population[:1], children])
        loss(population[0])
