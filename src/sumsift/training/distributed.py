"""One process's part in a run, through accelerate: its device, its precision and its share."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import torch
from accelerate import Accelerator
from accelerate.state import AcceleratorState
from accelerate.utils import gather_object
from torch import nn

from sumsift.core.errors import InputError
from sumsift.networks.device import attention_kernels, computes_in_bf16
from sumsift.training.data import Indices
from sumsift.training.loop import Metrics
from sumsift.training.settings import Precision


class DistributedContext:
    """Gradients are summed once an update. DistributedDataParallel would ask for one forward
    call and the same number of batches in each process, which sampling and uneven shares break.
    """

    def __init__(self, accelerator: Accelerator, device: torch.device) -> None:
        self._accelerator = accelerator
        self.size: int = accelerator.num_processes
        self.rank: int = accelerator.process_index
        self.device: torch.device = accelerator.device if self.size > 1 else device
        self.precision = "bf16" if accelerator.mixed_precision == "bf16" else "fp32"
        self.wait_for_all = accelerator.wait_for_everyone
        self.autocast = accelerator.autocast
        self.backward = accelerator.backward

    def shares(self, rows: Indices, batch_size: int) -> list[Indices]:
        """This process's rows of each batch."""
        batches = (rows[start : start + batch_size] for start in range(0, len(rows), batch_size))
        return [share for batch in batches if len(share := batch[self.rank :: self.size])]

    def sum_gradients(self, model: nn.Module) -> None:
        if self.size > 1:
            for weight in model.parameters():
                if weight.requires_grad:
                    own = torch.zeros_like(weight) if weight.grad is None else weight.grad
                    weight.grad = self._accelerator.reduce(own, "sum")

    def sum_metrics(self, own: Iterable[Metrics]) -> Metrics:
        totals: Metrics = defaultdict(float)
        for metrics in gather_object(list(own)):
            for name, value in metrics.items():
                totals[name] += value
        return dict(totals)


@contextmanager
def distributed_context(device_name: str, precision: Precision) -> Iterator[DistributedContext]:
    device = torch.device(device_name)
    if precision == "bf16" and not device.type == "cpu" and not computes_in_bf16(device):
        raise InputError(f"The device '{device}' has no bf16. Set precision to auto or fp32.")
    in_bf16 = precision == "bf16" or (precision == "auto" and computes_in_bf16(device))
    try:
        mixed_precision = "bf16" if in_bf16 else "no"
        accelerator = Accelerator(cpu=device.type == "cpu", mixed_precision=mixed_precision)
        with attention_kernels():
            yield DistributedContext(accelerator, device)
    finally:
        # The state is global, and would hold the next run to this one's device and precision.
        AcceleratorState._reset_state(reset_partial_state=True)
