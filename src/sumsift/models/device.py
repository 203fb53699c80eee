"""Where models run."""

import logging
import os
import shutil
import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cache, partial

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from sumsift.errors import InputError

log = logging.getLogger(__name__)


def choose_device() -> str:
    """SUMSIFT_DEVICE if it is set, else CUDA if there is one, else the CPU."""
    if name := os.environ.get("SUMSIFT_DEVICE"):
        try:
            torch.zeros(1, device=name).item()
        except (RuntimeError, AssertionError, ImportError) as error:  # each backend has its own
            raise InputError(
                f"SUMSIFT_DEVICE is '{name}', which PyTorch cannot use on this machine. "
                "Unset it, or name a device that is here, such as 'cpu' or 'cuda:0'."
            ) from error
    else:
        name = "cuda" if _has_cuda() else "cpu"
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
    return (
        f"{problem}: PyTorch cannot start CUDA {torch.version.cuda}. If `nvidia-smi` shows an "
        "older CUDA version, update the driver or install a PyTorch built for that version."
    )


def attention_kernels() -> AbstractContextManager[object]:
    """All but cuDNN's, which builds a plan for each new shape: in decoding, for each token."""
    kernels = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
    return sdpa_kernel(kernels)


@cache
def log_once(level: int, message: str) -> None:
    log.log(level, "%s", message)


def _has_cuda() -> bool:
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
