"""The only processor-specific code: float32 linear layers through oneDNN, where that is faster."""

import timeit
from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor
from torch.nn.functional import linear
from torch.overrides import TorchFunctionMode


def onednn_linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")


class OneDNN(TorchFunctionMode):
    """Reroutes calls while it is active, so the model is neither changed nor copied."""

    def __torch_function__(
        self,
        func: Callable[..., Tensor],
        types: object,
        args: tuple[Tensor, ...] = (),
        kwargs: dict[str, object] | None = None,
    ) -> Tensor:
        if func in (linear, torch.addmm) and not kwargs:
            # GPT-2's layers call addmm, with their weights the other way round.
            x, weight, *bias = args if func is linear else (args[1], args[2].T, args[0])
            # For a few tokens the product is memory-bound, and the default kernel starts sooner.
            large = x.dtype == weight.dtype == torch.float32 and x.numel() >= 16 * x.shape[-1]
            if large and (func is linear or args[0].ndim == 1):
                return onednn_linear(x, weight, *bias)
        return func(*args, **(kwargs or {}))


@cache
def onednn_is_faster() -> bool:
    """Time both kernels: PyTorch's default is the better on some processors, and slow on others."""
    x = torch.ones(512, 768)
    weight = torch.ones(1536, 768)

    def seconds(kernel: Callable[..., Tensor]) -> float:
        return timeit.timeit(lambda: kernel(x, weight), number=1)

    try:
        ours, default = zip(
            *((seconds(onednn_linear), seconds(linear)) for _ in range(7)), strict=True
        )
    except (AttributeError, RuntimeError):  # a build of PyTorch without oneDNN
        return False
    # Inside a model oneDNN also pays to set up each new shape, so a narrow win here is a loss.
    return 1.15 * min(ours) < min(default)
