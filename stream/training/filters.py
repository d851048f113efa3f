"""Learns the convolution filters that describe a crop. The only module that needs PyTorch.

A large network learns first, to tell the training people apart by a margin. The small one that
ships then learns both from the labels and from the large one's descriptions.
"""

import os
from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from cascades.chances import Chances
from cascades.network import Layer, Network, aligned
from stream.faces.features import HALF_SHAPE, network_input
from stream.training.views import varied_views

_FEATURES = 256
_SMALL = ((32, 1), (64, 2), (64, 1), (64, 1), (64, 1), (128, 2), (128, 1), (128, 1))
"""(channels, stride) of each 3×3 layer, after the first layer's 4×4."""
_LAST_MAP = (7, 6)
_BATCH = 1024
_SCALE = 40.0
"""Turns cosines into logits."""
_MARGIN = 0.3
"""By this much a face's cosine with its own person must lead."""
_IMITATION = 25.0
"""The weight of matching the large network, beside that of the labels."""


class _Views(torch.utils.data.IterableDataset):
    def __init__(self, wide: np.ndarray, labels: np.ndarray, seed: int) -> None:
        self.wide, self.labels, self.seed = wide, labels, seed
        # Someone with hundreds of photos counts for more than others, but not in proportion.
        self.chances = Chances(np.minimum(20 / np.bincount(labels)[labels], 1) ** 0.6)

    def __iter__(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        rng = np.random.default_rng([self.seed, torch.utils.data.get_worker_info().id])
        while True:
            size = min(_BATCH, len(self.wide))
            chosen = self.chances.draw(size, rng)
            halves = network_input(varied_views(self.wide[chosen], rng))
            yield halves[:, None].astype(np.float16), self.labels[chosen]


def _normalised(inputs: int, outputs: int, side: int, stride: int, padding: int) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, side, stride, padding, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


def _head(channels: int, dropout: float) -> nn.Sequential:
    inputs = channels * _LAST_MAP[0] * _LAST_MAP[1]
    dense = nn.Linear(inputs, _FEATURES, bias=False)
    return nn.Sequential(nn.Flatten(), nn.Dropout(dropout), dense, nn.BatchNorm1d(_FEATURES))


class _Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        first, second = (
            _normalised(inputs, outputs, 3, stride, 1),
            _normalised(outputs, outputs, 3, 1, 1),
        )
        self.path = nn.Sequential(first, nn.ReLU(), second)
        self.shortcut = _normalised(inputs, outputs, 1, stride, 0) if stride > 1 else nn.Identity()
        nn.init.constant_(second[1].weight, 0.2)

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        return self.shortcut(maps) + self.path(maps)


class _Branched(nn.Module):
    """A 3×3 and a 1×1 convolution, which train better apart and add up to one layer."""

    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.wide = _normalised(inputs, outputs, 3, stride, 1)
        self.narrow = _normalised(inputs, outputs, 1, stride, 0)

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        return functional.relu(self.wide(maps) + self.narrow(maps))


def _large_model() -> nn.Sequential:
    widths = [96] * 3 + [192] * 5 + [384] * 2
    blocks = [_Residual(a, b, b // a) for a, b in pairwise(widths)]
    return nn.Sequential(_normalised(1, 96, 4, 2, 1), nn.ReLU(), *blocks, _head(384, 0.3))


def _small_model() -> nn.Sequential:
    inputs = [32] + [channels for channels, _ in _SMALL]
    blocks = [_Branched(before, *layer) for before, layer in zip(inputs, _SMALL, strict=False)]
    return nn.Sequential(_normalised(1, 32, 4, 2, 1), nn.ReLU(), *blocks, _head(inputs[-1], 0.05))


def _fit(
    model: nn.Module,
    centres: nn.Parameter,
    teacher: nn.Module | None,
    batches: Iterator[list[torch.Tensor]],
    steps: int,
    on_step: Callable[[], None],
) -> None:
    device = centres.device
    model.to(device, memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(
        [*model.parameters(), centres], weight_decay=0.1 if teacher else 0.3, fused=True
    )
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, steps, pct_start=0.1)

    def loss_of(halves: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        labelled = len(labels) // 2 if teacher else len(labels)
        if teacher:  # Two aligned faces blend into a new one, which only the teacher can label.
            blends = (halves[labelled:] + halves[labelled:].roll(1, 0)) * 0.56
            halves, labels = torch.cat([halves[:labelled], blends]), labels[:labelled]
        with torch.autocast(device.type, torch.bfloat16, enabled=device.type == "cuda"):
            described = functional.normalize(model(halves).float())
            cosines = (described[:labelled] @ functional.normalize(centres).T).float()
            own = labels[:, None] == torch.arange(len(centres), device=device)
            loss = functional.cross_entropy(_SCALE * (cosines - _MARGIN * own), labels)
            if teacher is None:
                return loss
            taught = functional.normalize(teacher(halves).float())
            return 0.3 * loss + _IMITATION * (1 - (described * taught).sum(dim=1)).mean()

    compiled = torch.compile(loss_of, mode="reduce-overhead", disable=device.type == "cpu")
    for _ in range(steps):
        halves, labels = (part.to(device, non_blocking=True) for part in next(batches))
        optimiser.zero_grad()
        compiled(halves.float(), labels).backward()
        optimiser.step()
        schedule.step()
        on_step()
    model.eval().requires_grad_(False)


def _folded(weights: torch.Tensor, norm: nn.Module) -> tuple[torch.Tensor, torch.Tensor]:
    gain = norm.weight / torch.sqrt(norm.running_var + norm.eps)
    return weights.permute(2, 3, 1, 0) * gain, norm.bias - norm.running_mean * gain


def _export(model: nn.Sequential) -> Network:
    first, _, *blocks, head = model.cpu()
    layers = [(*_folded(first[0].weight, first[1]), 2, 1)]
    for block, (_, stride) in zip(blocks, _SMALL, strict=True):
        weights, bias = _folded(block.wide[0].weight, block.wide[1])
        centre, more_bias = _folded(block.narrow[0].weight, block.narrow[1])
        weights[1, 1] += centre[0, 0]
        layers.append((weights, bias + more_bias, stride, 1))
    layers.append((*_folded(head[2].weight.reshape(_FEATURES, -1, *_LAST_MAP), head[3]), 1, 0))
    return Network(
        HALF_SHAPE,
        [Layer(aligned(w.half().numpy()), aligned(b.numpy()), *step) for w, b, *step in layers],
    )


def train_filters(
    wide: np.ndarray,
    labels: np.ndarray,
    passes: float,
    seed: int,
    on_progress: Callable[[str, float], None],
) -> Network:
    """The large network sees each photo about `passes` times, and the small one five times that."""
    torch.manual_seed(seed)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    loader = torch.utils.data.DataLoader(
        _Views(wide, labels, seed),
        batch_size=None,
        num_workers=max((os.cpu_count() or 1) - 2, 1),
        pin_memory=device == "cuda",
    )
    batches, steps = iter(loader), max(round(passes * len(wide) / _BATCH), 20)
    shares = iter(np.linspace(0, 1, 6 * steps))
    centres = nn.Parameter(0.05 * torch.randn(labels.max() + 1, _FEATURES, device=device))
    large, small = _large_model(), _small_model()
    _fit(large, centres, None, batches, steps, lambda: on_progress("large network", next(shares)))
    centres.requires_grad_(False)
    _fit(small, centres, large, batches, 5 * steps, lambda: on_progress("filters", next(shares)))
    return _export(small)
