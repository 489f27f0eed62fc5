"""Gated attention over embeddings, after Ilse, Tomczak and Welling (2018)."""

import torch
from torch import Tensor, nn

HIDDEN = 64


class GatedAttention(nn.ModuleList):
    """A gate for each finding. Its output is a patch's weight before the softmax."""

    def __init__(self, width: int, findings: int) -> None:
        super().__init__(Gate(width) for _ in range(findings))

    def forward(self, embeddings: Tensor) -> Tensor:
        return torch.cat([gate(embeddings) for gate in self], 1)


class Gate(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.both = nn.Linear(width, 2 * HIDDEN)
        self.out = nn.Linear(HIDDEN, 1)

    def forward(self, embeddings: Tensor) -> Tensor:
        content, gate = self.both(embeddings).chunk(2, 1)
        weights: Tensor = self.out(content.tanh() * gate.sigmoid())
        return weights
