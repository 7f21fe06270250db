"""Records a training step as a CUDA graph, and replays it.

A small network's step is hundreds of tiny kernels, and Python takes longer to launch each than the GPU
takes to run it. A graph launches them all at once.
"""

from collections.abc import Callable

import torch

# Libraries and optimisers set up their memory in the first steps, which a recording cannot do.
_STEPS_BEFORE_RECORDING = 3


class Replay:
    def __init__(self, stream: torch.cuda.Stream, seed: int) -> None:
        self.stream = stream
        self.graph = torch.cuda.CUDAGraph()
        self.calls = 0
        # Random numbers of its own, so that other graphs can run beside it.
        self.random = torch.Generator(stream.device).manual_seed(seed)

    def run(self, step: Callable[[], None]) -> None:
        """Take the step, on the stream. It must be the same each time, and use the same tensors."""
        self.calls += 1
        if self.calls <= _STEPS_BEFORE_RECORDING:
            self._with_own_random_numbers(step)
            return
        if self.calls == _STEPS_BEFORE_RECORDING + 1:
            self._with_own_random_numbers(lambda: self._record(step))
        self.graph.replay()

    def _record(self, step: Callable[[], None]) -> None:
        with torch.cuda.graph(self.graph, stream=self.stream):
            step()

    def _with_own_random_numbers(self, work: Callable[[], None]) -> None:
        default = torch.cuda.default_generators[self.stream.device.index]
        callers = default.graphsafe_get_state()
        default.graphsafe_set_state(self.random)
        try:
            work()
        finally:
            default.graphsafe_set_state(callers)
