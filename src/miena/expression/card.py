"""The model card, which travels inside the ONNX file and owns its labels and preprocessing."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, model_validator

from miena.expression.labels import means_pain

CARD_KEY = "miena.card"
CARD_FORMAT = 1


class OperatingPoints(BaseModel, frozen=True):
    """Where a model's outputs are cut. A card that states none has these."""

    # Action unit strengths.
    slight: float = 0.8  # What the model gives a slight to moderate action; 1 is a strong one.
    present: float = 0.3
    faint: float = 0.2
    squint: float = 0.12  # Tightened lids or a wrinkled nose, this far above the baseline.
    yawn_jaw_drop: float = 0.97
    evidence: float = 0.25  # The mean over an episode from which a unit is named as its evidence.

    # Probabilities of states.
    sure_pain: float = 0.5  # Needs no support from the brows and the eyes.
    photo_pain: float = 0.4  # In a photo pain must be the likeliest state, and this likely.
    wince: float = 0.15  # The peak that pain too short for an episode must reach.
    unclear: float = 0.1  # Pain this likely, though overruled, is still discomfort.
    yawn_tired: float = 0.016  # A scream with shut eyes is less likely than this to be tired,
    clear_yawn: float = 0.45  # and a yawn that is this likely to be tired is calm.
    clear_smile: float = 0.7  # From here on, a smile explains a squint.
    laughing: float = 0.8  # A smile this likely overrules pain,
    least_laughing: float = 0.3  # and this one does so when pain is unlikely.
    grimace: float = 0.2  # No rest may show this much pain.
    grimace_index: float = 7.0  # Nor this pain index, which lowered brows alone do not reach.
    calm_neutral: float = 0.2  # A face is taken for rest unasked from this,
    calm_pain: float = 0.04  # and under these two.
    calm_smile: float = 0.5

    # Pain indices.
    resting_index: float = 3.0  # Wrinkles alone can reach this, so less needs a baseline to count.
    # Brows that are low at rest vary more in speech, so discomfort needs this fraction of the
    # resting face's own index on top of `Settings.discomfort_index`.
    resting_variation: float = 0.5
    frown_index: float = 4.5  # Without a baseline, only the index above this can raise an alert.
    side_index: float = 3.0  # Discomfort on one side. A mirrored half reaches 2 in calm speech.

    # A mouth at these multiples of its resting width is discomfort, unless a smile is this likely.
    mouth_stretch: tuple[float, float] = (1.2, 1.35)
    stretch_smile: tuple[float, float] = (0.3, 0.88)

    # One-sided expressions, by the probability of a smile or of pain.
    side_hint: float = 0.005  # Half an expression leaves at least this trace on the whole face.
    side_shows: float = 0.1  # On the moving side.
    side_odds: float = 8.0  # How many times higher its odds are than the still side's.

    # Logits. At rest each state should lie `rest_margin` under neutral: near enough for a faint
    # expression to cross it, and far enough for speech and noise not to.
    rest_margin: float = 1.8
    rest_pain_shift: float = 1.0  # Small: a poor rest must neither hide pain nor invent it.
    rest_state_shift: float = 8.0
    rest_smile_gain: float = 5.0  # Only a smile is made easier to see.


class Blend(BaseModel, frozen=True):
    """One output's logits are the two models' by these weights, plus the biases."""

    weights: tuple[float, float]
    biases: tuple[float, ...]


class SecondOpinion(BaseModel, frozen=True):
    file: Annotated[str, Field(pattern=r"^[\w-]+\.onnx$")]  # Beside the model that names it.
    version: str
    blends: dict[str, Blend]


def _pain_classes(card: dict[str, Any]) -> tuple[str, ...]:
    """Those that training was told, or else those whose names say so."""
    classes = card["labels"].get("expression", ())
    pain = tuple(card["recipe"].get("pain") or filter(means_pain, classes))
    return pain if len(pain) < len(classes) else ()  # Degrees of pain alone cannot rule it out.


class ModelCard(BaseModel, frozen=True):
    format: int = CARD_FORMAT
    name: str
    version: str  # From a hash of the weights.
    parameters: int
    precision: Literal["float32", "int8"]
    labels: dict[str, tuple[str, ...]]  # The graph's outputs, as logits, in this order.
    size_px: Annotated[int, Field(ge=16, le=1024)]
    channels: Literal[1, 3] = 1
    preprocessing: str = (
        "Input `faces` is (N, channels, size, size) float32, grey or RGB from 0 to 255, framed "
        "like FER2013: eyes level, 0.37 of the side apart, their midpoint at (0.50, 0.39). The "
        "graph does the rest. Each output is logits; `features` is the last layer's input."
    )
    operating_points: OperatingPoints = OperatingPoints()
    second: SecondOpinion | None = None
    data: str
    licence: str
    recipe: dict[str, object] = {}
    figures: dict[str, dict[str, float]] = {}  # split -> figure -> value, for this very file
    pain: tuple[str, ...] = Field(default_factory=_pain_classes)  # Among `expression`'s classes.

    @model_validator(mode="after")
    def _knows_its_pain(self) -> Self:
        if not set(self.pain) <= set(self.labels.get("expression", ())):
            raise ValueError("pain names a class that the model lacks")
        return self
