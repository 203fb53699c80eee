"""Where models run."""

import logging
import os
import shutil
import warnings
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import psutil
import torch
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.overrides import TorchFunctionMode

from sumsift.core.errors import InputError

_LARGE_LAYER = 2**17  # weights
_FEW_ROWS = 32
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")

log = logging.getLogger(__name__)


def choose_device() -> str:
    """SUMSIFT_DEVICE if it is set, else a GPU that works, else the CPU."""
    if name := os.environ.get("SUMSIFT_DEVICE"):
        try:
            torch.zeros(1, device=name).item()
        except (RuntimeError, AssertionError, ImportError) as error:  # each backend has its own
            raise InputError(
                f"SUMSIFT_DEVICE is '{name}', which PyTorch cannot use on this machine. "
                "Unset it, or name a device that is here, such as 'cpu' or 'cuda:0'."
            ) from error
    else:
        name = "cuda" if _has_cuda() else "mps" if torch.backends.mps.is_available() else "cpu"
        if problem := gpu_problem():
            log_once(logging.WARNING, f"{problem} Set SUMSIFT_DEVICE=cpu to silence this.")
    log_once(logging.INFO, f"Device: {describe(name)}")
    return name


def describe(device: str) -> str:
    if torch.device(device).type != "cuda":
        return device
    gpu = torch.cuda.get_device_properties(device)
    return f"{device} ({gpu.name}, {gpu.total_memory / 2**30:.0f} GiB)"


def gpu_problem() -> str | None:
    """Why PyTorch cannot use this machine's NVIDIA GPU, if there is one and it is not hidden."""
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    if is_hidden or _has_cuda() or not shutil.which("nvidia-smi"):
        return None
    problem = "This machine has an NVIDIA driver, but models will run on the CPU"
    if torch.version.cuda is None:
        return f"{problem}: this PyTorch was built without CUDA. Install a CUDA build."
    if _sees_cuda():
        return (
            f"{problem}: this PyTorch has no code for the GPU, which may be too old for CUDA "
            f"{torch.version.cuda}. Install a PyTorch built for an older CUDA."
        )
    return (
        f"{problem}: PyTorch cannot start CUDA {torch.version.cuda}. If `nvidia-smi` shows an "
        "older CUDA version, update the driver or install a PyTorch built for that version."
    )


def attention_kernels() -> AbstractContextManager[object]:
    """All but cuDNN's, which builds a plan for each new shape: in decoding, for each token."""
    kernels = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
    return sdpa_kernel(kernels)


class _OneDnn(TorchFunctionMode):
    def __init__(self, repacked: Iterable[torch.Tensor]) -> None:
        super().__init__()
        self._packed: dict[int, torch.Tensor | None] = dict.fromkeys(map(id, repacked))

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if function is functional.linear and not kwargs:
            states, weight, bias = args[0], args[1], args[2] if args[2:] else None
            if states.is_cpu and weight.dtype == torch.float32 and weight.numel() >= _LARGE_LAYER:
                linear = torch.ops.mkldnn._linear_pointwise
                return linear(states.contiguous(), self._laid_out(weight), bias, "none", [], "")
        return function(*args, **kwargs or {})

    def _laid_out(self, weight: torch.Tensor) -> torch.Tensor | None:
        if self._packed.get(id(weight), weight) is None:
            self._packed[id(weight)] = torch.ops.mkldnn._reorder_linear_weight(weight, _FEW_ROWS)
        return self._packed.get(id(weight), weight)


def inference_kernels(repacked: Iterable[torch.Tensor] = ()) -> AbstractContextManager[object]:
    """Large linear layers in oneDNN. On AMD's processors, the usual MKL takes twice as long.

    It keeps a copy of the `repacked` weights in oneDNN's own layout, which is faster on few rows,
    as in a decoder's step. Those weights must not change.
    """
    return _OneDnn(repacked) if torch.backends.mkl.is_available() else nullcontext()


@lru_cache(256)
def log_once(level: int, message: str) -> None:
    log.log(level, "%s", message)


def free_memory(device: str) -> int:
    """The bytes that a model could still take there."""
    if torch.device(device).type == "cuda":
        return torch.cuda.mem_get_info(device)[0]
    free = psutil.virtual_memory().available
    with suppress(OSError, ValueError):  # psutil does not see a container's limit
        free = min(free, int(_CONTAINER_LIMIT.read_bytes()) - psutil.Process().memory_info().rss)
    return free


def _has_cuda() -> bool:
    """Whether a GPU computes. PyTorch also lists one that it has no code for."""
    if not _sees_cuda():
        return False
    try:
        with warnings.catch_warnings(action="ignore"):
            return bool(torch.ones(1, device="cuda").add(1).item())
    except RuntimeError:
        return False


def _sees_cuda() -> bool:
    with warnings.catch_warnings(action="ignore"):  # `gpu_problem` says it with the fix
        return torch.cuda.is_available()


def computes_in_bf16(device: torch.device) -> bool:
    """Where bf16 is only emulated, it is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def autocast(device: torch.device, precision: str) -> Callable[[], AbstractContextManager[object]]:
    """What computes in bf16 if the device is faster in it, unless `precision` is fp32."""
    if precision == "fp32" or not computes_in_bf16(device):
        return nullcontext
    return partial(torch.autocast, device.type, torch.bfloat16)
