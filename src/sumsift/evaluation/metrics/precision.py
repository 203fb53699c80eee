"""The number format in which a metric's model runs."""

from typing import Literal

Precision = Literal["float32", "bfloat16"]
"""A setting, never chosen from the hardware, because it moves scores a little."""
