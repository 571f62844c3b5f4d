"""A training recipe: a TOML file, either one of `recipes/` by name or the user's own."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from miena.errors import UsageError
from miena.toml import read_toml

_NAMED = {path.stem: path for path in sorted(Path(__file__).with_name("recipes").glob("*.toml"))}

Output = Literal["expression", "units", "state", "obstacles"]
Share = Annotated[float, Field(ge=0, le=1)]
# A key that is left out at its default lets runs from before that key resume.
UsuallyAll = Annotated[Share, Field(exclude_if=lambda share: share == 1)]


class Shares(BaseModel, frozen=True, extra="forbid"):
    """The share of training faces that gets each augmentation."""

    reframe: UsuallyAll = 1  # Mirror, turn, zoom and shift.
    gamma: UsuallyAll = 1
    still_half: Share = 0
    droop: Share = 0
    glasses: Share = 0
    side_light: Share = 0
    blur: Share = 0
    dim: Share = 0
    compress: Share = 0
    tilt: Share = 0
    blend: Share = 0  # Only teachers label a blend of two faces.
    mask: Share = 0
    glare: Share = 0
    strong_blur: Share = 0


class Recipe(BaseModel, frozen=True, extra="forbid"):
    architecture: str
    size_px: Annotated[int, Field(ge=32, le=512, multiple_of=16)] | None = None
    epochs: PositiveInt
    batch: Annotated[int, Field(ge=2)]
    seed: NonNegativeInt = 0
    after: str | None = None  # A built-in recipe to train first, unless --init gives a start.
    teachers: tuple[str, ...] = ()  # Built-in recipes to train and distil, unless --teacher does.
    second: str | None = None  # A built-in recipe to train as this model's second opinion.

    optimizer: Literal["adamw", "adam"] = "adamw"
    rate: PositiveFloat
    first_rate_share: Share = 1  # Of the rate, in the first layer. It rises to all in the last.
    muon_rate: PositiveFloat | None = None  # If given, Muon takes over the inner matrices.
    weight_decay: NonNegativeFloat = 0
    warm_up_steps: PositiveInt = 1
    rate_per_epoch: Share | None = None  # A factor. Without it, the rate falls in a line to 0.
    average: bool = False  # Validate and keep a running average of the weights.
    keep_last: bool = False  # Not the best epoch, which on a plateau is only the luckiest.
    # The share of the starting weights in the result. It undoes some of a long tuning's overfit.
    back_to_start: Annotated[float, Field(ge=0, lt=1, exclude_if=lambda share: not share)] = 0

    affectnet_classes: Annotated[Literal[7, 8], Field(exclude_if=lambda count: count == 8)] = 8
    # The classes that mean pain, where their names do not say so.
    pain: Annotated[tuple[str, ...], Field(exclude_if=lambda classes: not classes)] = ()
    soft_labels: bool = True  # The shares of the votes, where there are votes.
    balance: Share = 0  # 0 draws classes as they come and 1 draws them equally often.
    action_draws: PositiveFloat = 1  # How much more often a face with action labels is drawn.
    loss_weights: dict[Output, PositiveFloat] = {"expression": 1}
    teacher_weight: Share = 0.5  # The teachers' share of each target, when there are any.
    augment: Shares = Shares()
    laughs: NonNegativeInt = 0  # How many laughs with shut eyes to make and add. FER+ only.
    fairface: bool = False  # Add the older faces of the folder `fairface` beside the data.
    calibrate: bool = False  # Fit temperatures and class biases on validation faces.
    lift_rare: Share = 0  # How far calibration goes to make rare classes as likely as the median.
    int8: bool = False

    # The octonion model trains its extractor first, then its transformer on cached maps.
    orthogonal_weight: NonNegativeFloat = 1
    extractor_epochs: PositiveInt | None = None  # By default, `epochs`.
    transformer_rate: PositiveFloat | None = None  # By default, `rate`.
    transformer_batch: Annotated[  # By default, `batch`.
        int | None, Field(ge=2, exclude_if=lambda batch: batch is None)
    ] = None
    transformer_faces: Annotated[int, Field(ge=2)] | None = None  # A random sample, or all.


def load_recipe(name_or_path: str) -> Recipe:
    path = _NAMED.get(name_or_path, Path(name_or_path))
    if not path.is_file():
        raise UsageError(
            f"There is no recipe {name_or_path}. Name a TOML file or one of: {', '.join(_NAMED)}."
        )
    recipe = read_toml(path, Recipe)
    if not {recipe.after, recipe.second, *recipe.teachers} <= {None, *_NAMED}:
        raise UsageError(
            f"Cannot use {path}: after, second and teachers take only {', '.join(_NAMED)}."
        )
    return recipe
