"""Train the artifact CNN and write its weights into the package. It takes 15 minutes on one core.

usage: train.py DATA
DATA is the folder of real images, as for the tests. docs/tissue.md credits them.
"""

import sys
from pathlib import Path

import cv2
import torch
from examples import examples
from safetensors.torch import save_file
from scene import UNKNOWN
from torch import nn
from torch.nn import functional as F
from torch.nn.utils import fuse_conv_bn_eval

from napari_ibd.tissue.tissue import CLASSES, FOLD, GLASS, TISSUE
from napari_ibd.tissue.unet import WEIGHTS, unet

EXAMPLES, STEPS, BATCH, SEED = 8000, 20_000, 8, 0


class Network(nn.Module):
    """Its layers are made as the first batch passes through."""

    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleDict()

    def forward(self, inputs):
        return unet(self, inputs, len(CLASSES) + 1)

    def convolve(self, name, x, width, side, stride=1):
        if name not in self.layers:
            layer = nn.Conv2d(x.shape[1], width, side, stride, side // 2, bias=name == "out")
            rest = [] if name == "out" else [nn.BatchNorm2d(width), nn.ReLU(inplace=True)]
            self.layers[name] = nn.Sequential(layer, *rest)
        return self.layers[name](x)

    def fork(self, x):
        return [x, x]

    def join(self, coarse, fine):
        return F.interpolate(coarse, scale_factor=2, mode="bilinear") + fine

    def folded(self):
        """The weights, with each batch norm folded into its convolution."""
        layers = {
            name: fuse_conv_bn_eval(*layer[:2]) if len(layer) > 1 else layer[0]
            for name, layer in self.eval().layers.items()
        }
        return {k: v.contiguous() for k, v in nn.ModuleDict(layers).state_dict().items()}


def loss_of(logits, allowed, share):
    """Any allowed class is right, and tissue or not matters more than which kind of artifact."""
    logits, allowed, share = (
        logits.permute(0, 2, 3, 1).flatten(0, 2),
        allowed.flatten(),
        share.flatten(),
    )
    chances, beneath = logits[:, :-1].T.contiguous().softmax(0), logits[:, -1]
    bits = allowed >> torch.arange(len(CLASSES), dtype=torch.uint8)[:, None] & 1
    may_be, may_not_be = bits[TISSUE], allowed != 1 << TISSUE
    kind = (chances * bits).sum(0)
    verdict = may_be * chances[TISSUE] + may_not_be * (1 - chances[TISSUE])
    covered = (may_be == 0) & (share != UNKNOWN)
    tissue = F.binary_cross_entropy_with_logits(beneath, share / 255, reduction="none")
    losses = 0.3 * covered * tissue - 0.5 * (kind + 1e-6).log() - (verdict + 1e-6).log()
    # Plain glass is easy and plentiful, and folds are narrow.
    return (losses * (1 - 0.7 * (allowed == 1 << GLASS) + (allowed == 1 << FOLD))).mean()


def batch_of(arrays):
    """Cropped and mirrored. Four make one image, as most of a slide has no border near."""
    rows = torch.randint(len(arrays[0]), (BATCH,))
    top, left = torch.randint(17, (2,)).tolist()
    flips = [axis for axis in (-1, -2) if torch.rand(()) < 0.5]
    parts = [array[rows, ..., top : top + 64, left : left + 64].flip(flips) for array in arrays]
    parts = [torch.cat(torch.cat(part.chunk(2), -1).chunk(2), -2) for part in parts]
    return [part.mT for part in parts] if torch.rand(()) < 0.5 else parts


def pace(step):
    """The share of the full learning rate: it warms up, holds, and falls to nothing."""
    return min((step + 1) / 300, 1, (STEPS - step) / (0.4 * STEPS))


def fit(arrays, network):
    arrays = list(map(torch.from_numpy, arrays))
    network(arrays[0][:BATCH].float())
    network.to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(network.parameters(), 6e-3, weight_decay=0.02, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, pace)
    losses = []
    for step in range(1, STEPS + 1):
        inputs, allowed, share = batch_of(arrays)
        logits = network(inputs.float().contiguous(memory_format=torch.channels_last))
        loss = loss_of(logits, allowed, share)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        losses.append(loss.item())
        if step % 1000 == 0:
            print(f"step {step}: loss {sum(losses[-1000:]) / 1000:.4f}", flush=True)
    return network


if __name__ == "__main__":
    [data] = map(Path, sys.argv[1:])
    torch.manual_seed(SEED)
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    save_file(fit(examples(data, EXAMPLES, SEED), Network()).folded(), WEIGHTS)
