"""What the models of a spec have in common."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field


class Model(BaseModel):
    """A part of a spec. Unknown keys are errors."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Schedule(Model):
    """A value that moves from `start` to `end`, a step at each update or tick."""

    start: float = Field(ge=0, description="The value at the first step.")
    end: float = Field(ge=0, description="The value at the last step.")
    decay: Literal["geometric", "linear"] = Field(
        "geometric", description="By a constant factor, which needs both ends above 0, or a constant amount."
    )
    steps: int | None = Field(
        None, ge=1, description="The steps it takes, after which it stays at `end`. Default: the phase or run."
    )


Scheduled = Annotated[float, Field(ge=0)] | Schedule
