"""The settings of self-critical training. Importing them does not import torch."""

from typing import ClassVar, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from sumsift.models.seq2seq.settings import UpdateSettings

LEAVE_ONE_OUT_SAMPLES = 4


class ScstSettings(UpdateSettings):
    default_epochs: ClassVar[int] = 1

    accumulation: PositiveInt = 8
    learning_rate: PositiveFloat = 1e-4
    schedule: Literal["linear", "constant"] = "constant"

    gamma: float = Field(default=0.5, ge=0, le=1)  # the reward's share of the loss
    top_k: PositiveInt = 50
    top_p: float = Field(default=0.8, gt=0, le=1)
    renormalise: bool = True  # score a sample among the tokens that top_k and top_p kept
    baseline: Literal["greedy", "beam", "leave_one_out"] = "leave_one_out"
    baseline_beams: PositiveInt = 4
    samples: PositiveInt | None = None  # for each document; None suits the baseline

    @model_validator(mode="after")
    def _others_to_compare_with(self) -> Self:
        if self.baseline == "leave_one_out" and self.samples == 1:
            raise ValueError(
                "leave_one_out compares each sample with the others. Set samples to 2 or more, "
                "or baseline to greedy."
            )
        return self

    @property
    def samples_a_document(self) -> int:
        return self.samples or (LEAVE_ONE_OUT_SAMPLES if self.baseline == "leave_one_out" else 1)
