"""Dropout with cheap masks. On a CPU, PyTorch's generator takes a third of an update."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

_LEVELS = 2**16


class FastDropout(TorchFunctionMode):
    """Within it, dropout on a CPU takes four decisions from each 64 bits of NumPy's generator."""

    def __init__(self, seed: Sequence[int]) -> None:
        self._bits = np.random.SFC64(seed)

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if function is functional.dropout and args[0].is_cpu:
            function = self._dropout
        return function(*args, **kwargs or {})

    def _dropout(self, values: Tensor, p: float, training: bool, inplace: bool) -> Tensor:
        if not (training and 0 < p < 1):
            return functional.dropout(values, p, training)
        size = values.numel()
        drawn = self._bits.random_raw(size // 4 + 1).view(np.uint16)[:size]
        kept = torch.from_numpy((drawn >= int(p * _LEVELS)).view(np.uint8)).view(values.shape)
        return values * kept.to(values.dtype).div_(1 - p)
