"""Where models run."""

import os

import torch

from sumsift.errors import InputError


def choose_device() -> str:
    """SUMSIFT_DEVICE if it is set, else CUDA if there is one, else the CPU."""
    name = os.environ.get("SUMSIFT_DEVICE")
    if not name:
        return "cuda" if torch.cuda.is_available() else "cpu"
    try:
        torch.zeros(1, device=name).item()
    except (RuntimeError, AssertionError, ImportError) as error:  # each backend has its own way
        raise InputError(
            f"SUMSIFT_DEVICE is '{name}', which PyTorch cannot use on this machine. "
            "Unset it, or name a device that is here, such as 'cpu' or 'cuda:0'."
        ) from error
    return name
