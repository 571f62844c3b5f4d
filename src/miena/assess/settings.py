"""Every threshold that a clinic may change. `docs/settings.md` explains each."""

from collections.abc import Mapping
from typing import Annotated, Self

from pydantic import BaseModel, Field, model_validator

Share = Annotated[float, Field(gt=0, le=1)]
Seconds = Annotated[float, Field(gt=0, le=3600)]
Degrees = Annotated[float, Field(gt=0, le=90)]
Index = Annotated[float, Field(gt=0, le=16)]


class Settings(BaseModel, frozen=True, extra="forbid", strict=True, validate_default=True):
    smallest_face_px: Annotated[float, Field(ge=12, le=2000)] = 40
    furthest_turn_deg: Degrees = 50
    obstacle_probability: Share = 0.5

    rest_s: Seconds = 2.0

    pain_index: Index = 3
    discomfort_index: Index = 0.9
    discomfort_hold_s: Seconds = 1.0
    pain_probability: Share = 0.05
    own_model_pain_probability: Share = 0.5
    pain_hold_s: Seconds = 0.4
    moderate_pain_index: Index = 6
    severe_pain_index: Index = 10
    pain_free_readable_share: Share = 0.8
    pain_free_readable_s: Seconds = 2.0

    eyes_closed_strength: Share = 0.4
    long_closure_s: Seconds = 2.0
    perclos_share: Share = 0.15
    perclos_window_s: Seconds = 60.0
    yawn_s: Seconds = 2.0
    yawns: Annotated[int, Field(ge=1)] = 2
    head_drop_deg: Degrees = 15
    fatigue_quiet_s: Seconds = 120.0

    low_mood_share: Share = 0.3
    low_mood_s: Seconds = 15.0
    low_mood_window_s: Seconds = 300.0

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.moderate_pain_index >= self.severe_pain_index:
            raise ValueError("moderate_pain_index must be below severe_pain_index")
        if self.low_mood_s > self.low_mood_window_s:
            raise ValueError("low_mood_s cannot exceed low_mood_window_s")
        return self

    @classmethod
    def stored(cls, values: Mapping[str, object]) -> Self:
        """From a result or the record, where another release may have left other keys."""
        return cls.model_validate({k: v for k, v in values.items() if k in cls.model_fields})

    def grade(self, pain_index: float) -> str:
        if pain_index >= self.severe_pain_index:
            return "severe"
        return "moderate" if pain_index >= self.moderate_pain_index else "slight"
