"""A training step as a CUDA graph.

A small network's step is some hundreds of tiny kernels, and Python takes far longer to launch them
than the GPU to run them. A graph launches them all at once.
"""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.optim import Optimizer

WARM_UP = 2
"""Plain steps before the recording, in which the optimiser and cuDNN set themselves up."""


class Replay:
    """Stands in for `step` while the rate stays the same. It takes batches that are on the CPU.

    The loss that it returns is overwritten by the next step.
    """

    def __init__(self, step: Callable[..., Tensor], optimiser: Optimizer, device: str) -> None:
        self.step, self.optimiser, self.device = step, optimiser, device
        self.stream = torch.cuda.Stream(self.device)  # type: ignore[no-untyped-call]
        self.graph = torch.cuda.CUDAGraph()
        self.slots: Sequence[Tensor] = ()
        self.steps = 0

    def __call__(self, *batch: Tensor) -> Tensor:
        self.steps += 1
        if self.steps == WARM_UP + 1:
            self._record(batch)
        if [part.shape for part in batch] != [slot.shape for slot in self.slots]:
            return self._plainly(batch)
        for slot, part in zip(self.slots, batch, strict=True):
            slot.copy_(part)
        self.graph.replay()
        return self.loss

    def _plainly(self, batch: Sequence[Tensor]) -> Tensor:
        torch.cuda.synchronize(self.device)
        with self.stream:
            loss = self.step(*(part.to(self.device) for part in batch))
        self.stream.synchronize()
        return loss

    def _record(self, batch: Sequence[Tensor]) -> None:
        self.slots = [part.to(self.device) for part in batch]
        # Adam refuses a recording without this flag, and warns of each plain step with it.
        [options] = self.optimiser.param_groups
        options["capturable"] = True
        # By default it would fail if another thread analysed a slide meanwhile.
        graph = torch.cuda.graph(self.graph, stream=self.stream, capture_error_mode="thread_local")
        with torch.cuda.device(self.device), graph:
            self.loss = self.step(*self.slots)
        options["capturable"] = False
