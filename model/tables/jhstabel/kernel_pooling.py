"""Equations 5 and 6: how many of an entity's n-grams lie near each level of similarity."""

from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from tablelink.common.kernels import kernel

_SIGMA, _EXACT_SIGMA = 0.1, 1e-3
_fast_kernel = partial(kernel, fastmath=True)


def kernel_shapes(kernels: int) -> tuple[np.ndarray, np.ndarray]:
    """Each kernel's μ and 1 / 2σ²: exact match, then 0.9, 0.7 and so on down.

    Rectified filters give no negative cosine, so the first six are all that fire.
    """
    means = np.array([1, *(0.9 - 0.2 * np.arange(kernels - 1))], np.float32)
    sigmas = np.array([_EXACT_SIGMA, *[_SIGMA] * (kernels - 1)], np.float32)
    return means, 1 / (2 * sigmas**2)


def soft_counts(cosines: Tensor, lengths: Tensor, kernels: int) -> Tensor:
    """[pairs, h, entity words, mention n-grams] -> [pairs, h, kernels, mention n-grams].

    Only the first `lengths` words of each entity count. On a CPU the work is fused, so that the
    tensor of words × words × kernels never exists.
    """
    if cosines.is_cpu:
        return _Fused.apply(cosines, lengths, kernels)
    return plain_soft_counts(cosines, lengths, kernels)


def plain_soft_counts(cosines: Tensor, lengths: Tensor, kernels: int) -> Tensor:
    means, widths = (cosines.new_tensor(part)[:, None, None] for part in kernel_shapes(kernels))
    real = torch.arange(cosines.shape[2], device=cosines.device) < lengths[:, None]
    near = torch.exp(-((cosines[:, :, None] - means) ** 2) * widths)
    return (near * real[:, None, None, :, None]).sum(dim=3)


class _Fused(torch.autograd.Function):
    @staticmethod
    def forward(saved: Any, cosines: Tensor, lengths: Tensor, kernels: int) -> Tensor:
        saved.arrays = (
            cosines.detach().contiguous().numpy(),
            lengths.numpy(),
            *kernel_shapes(kernels),
        )
        return torch.from_numpy(_count(*saved.arrays))

    @staticmethod
    def backward(saved: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        cosines, lengths, means, widths = saved.arrays
        slopes = _slopes(cosines, lengths, means, widths, gradients[0].contiguous().numpy())
        return torch.from_numpy(slopes), None, None


@_fast_kernel
def _decay(x: np.float32) -> np.float32:
    """exp(-x) for x ≥ 0 to within 1e-5, as the 32nd power of a series, which vectorises."""
    small = min(x, np.float32(16)) * np.float32(-1 / 32)
    power = np.float32(1 / 24) + small * np.float32(1 / 128)
    power = np.float32(0.5) + small * (np.float32(1 / 6) + small * power)
    power = np.float32(1) + small * (np.float32(1) + small * power)
    for _ in range(5):
        power *= power
    return power


@_fast_kernel
def _count(
    cosines: np.ndarray, lengths: np.ndarray, means: np.ndarray, widths: np.ndarray
) -> np.ndarray:
    pairs, grams, words, width = cosines.shape
    counts = np.zeros((pairs, grams, len(means), width), np.float32)
    near = np.empty((words, width), np.float32)
    flat = near.reshape(-1)
    for pair in range(pairs):
        for gram in range(grams):
            block = cosines[pair, gram].reshape(-1)
            for k in range(len(means)):
                mean, scale, total = means[k], widths[k], counts[pair, gram, k]
                for at in range(lengths[pair] * width):
                    gap = block[at] - mean
                    flat[at] = _decay(gap * gap * scale)
                for word in range(lengths[pair]):
                    for at in range(width):
                        total[at] += near[word, at]
    return counts


@_fast_kernel
def _slopes(
    cosines: np.ndarray,
    lengths: np.ndarray,
    means: np.ndarray,
    widths: np.ndarray,
    gradient: np.ndarray,
) -> np.ndarray:
    """The exact-match kernel is a step, and teaches nothing."""
    pairs, grams, _, width = cosines.shape
    slopes = np.zeros_like(cosines)
    for pair in range(pairs):
        for gram in range(grams):
            for k in range(1, len(means)):
                mean, scale, above = means[k], widths[k], gradient[pair, gram, k]
                for word in range(lengths[pair]):
                    row, slope = cosines[pair, gram, word], slopes[pair, gram, word]
                    for at in range(width):
                        gap = row[at] - mean
                        near = _decay(gap * gap * scale)
                        slope[at] -= np.float32(2) * scale * gap * near * above[at]
    return slopes
