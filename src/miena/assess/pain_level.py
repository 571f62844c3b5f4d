"""Grades each face by itself as calm, discomfort or pain, whether or not it is readable.

The pain index above the person's baseline is the main input. The `painful` class is a second
input: it recognises grimaces with shut eyes, and needs no baseline.
"""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from miena.assess.rules import SUSTAINED_INDEX_FRACTION
from miena.assess.settings import Settings
from miena.assess.sides import BOTH, decode_half_face_logits, hidden_side
from miena.evidence.observations import FRONTAL_DEG, Model, Rows
from miena.expression.card import OperatingPoints
from miena.expression.labels import AU04, AU06_07, AU09_10, AU26, AU43, HAPPY, PAINFUL, TIRED
from miena.expression.logits import EXPRESSION, STATE, UNIT, Logits, sigmoid, softmax

type Scores = NDArray[np.floating]
type Mask = NDArray[np.bool_]

PainLevel = Literal["calm", "discomfort", "pain"]
PAIN_LEVELS: tuple[PainLevel, ...] = ("calm", "discomfort", "pain")
UNOBSERVED, CALM, DISCOMFORT, PAIN = -1, 0, 1, 2

_GRADED_UNITS = [AU04, AU06_07, AU09_10]


class FaceInputs(NamedTuple):
    """Observed faces with their baselines. Each array has one row for each face."""

    faces: Rows
    logits: Logits  # Of the whole face, or of the side that is read.
    corrected_logits: Logits  # `logits` relative to the baseline, if there is one.
    resting_side_units: NDArray[np.float32]  # (faces, 2, units). NaN without a baseline.
    resting_mouth_width: NDArray[np.float32]  # NaN if unknown.

    @classmethod
    def from_logits(cls, faces: Rows, logits: Logits) -> FaceInputs:
        """Return inputs without a baseline. `Baseline.apply_to` then sets it."""
        side_units = np.full((len(faces), 2, UNIT.stop - UNIT.start), np.nan, np.float32)
        return cls(faces, logits, logits.copy(), side_units, side_units[:, 0, 0].copy())

    @property
    def has_baseline(self) -> Mask:
        return ~np.isnan(self.resting_side_units[:, 0, 0])


class PainGrades(NamedTuple):
    probability: Scores
    pain_index: Scores
    class_score: Scores  # `probability` where the action units support it, and otherwise 0.
    index_score: Scores  # The part of `pain_index` that a resting face cannot explain.
    level: NDArray[np.int8]
    is_yawning: Mask


def compute_pain_index(
    units: Scores, smile_probability: Scores | float, points: OperatingPoints
) -> Scores:
    """Return the PSPI-like index: 0 to 5 each for brows, eyes and nose, and 1 for shut eyes.

    A smile raises the cheeks and a blink shuts the eyes, so both are discounted.
    """
    graded = np.interp(units[..., _GRADED_UNITS], (0, points.slight, 1), (0, 2.5, 5)).sum(axis=-1)
    squeeze = np.minimum(1, np.maximum(units[..., AU04], units[..., AU06_07]) / points.slight)
    return (graded + units[..., AU43] * squeeze) * (1 - smile_probability)


def compute_absolute_index(logits: Logits, points: OperatingPoints) -> Scores:
    """Return the pain index of `logits` without a baseline."""
    smile_probability = softmax(logits[..., STATE])[..., HAPPY]
    return compute_pain_index(sigmoid(logits[..., UNIT]), smile_probability, points)


def subtract_resting_units(units: Scores, resting_units: Scores) -> Scores:
    """Return the fraction of the range from `resting_units` to 1 that `units` cover."""
    return ((units - resting_units) / (1.001 - resting_units)).clip(min=1e-5)


def get_min_class_score(model: Model, settings: Settings) -> float:
    return settings.own_model_pain_probability if model.pain else settings.pain_probability


def exceeds_pain_thresholds(
    class_score: Scores,
    index_score: Scores,
    model: Model,
    settings: Settings,
    is_photo: bool = False,
) -> Mask:
    min_index = settings.pain_index * (1 if is_photo else SUSTAINED_INDEX_FRACTION)
    return (class_score >= get_min_class_score(model, settings)) | (index_score >= min_index)


def grade_pain(inputs: FaceInputs, model: Model, settings: Settings, is_photo: bool) -> PainGrades:
    points, corrected = model.points, inputs.corrected_logits
    states, units = softmax(corrected[:, STATE]), sigmoid(corrected[:, UNIT])
    # The baseline amplifies faint smiles, which must not discount a frown.
    smile_probability = softmax(inputs.logits[:, STATE])[:, HAPPY]
    pain_index = compute_pain_index(units, smile_probability, points)
    is_yawning, is_clear_yawn = _detect_yawns(inputs.faces, points)
    expressions = softmax(corrected[:, EXPRESSION])

    if model.pain:  # The user's model decides alone: nothing supports or overrules it.
        probability = expressions[:, np.isin(model.expressions, model.pain)].sum(axis=1).clip(max=1)
        class_score, index_score = probability, np.zeros_like(probability)
        is_discomfort = probability >= points.unclear
    else:
        probability, has_baseline = states[:, PAINFUL], inputs.has_baseline
        if is_photo:
            is_supported = (states.argmax(axis=1) == PAINFUL) & (probability >= points.photo_pain)
        else:
            is_supported = _find_supported_pain(inputs, states, units, expressions, model)
        class_score = probability * (is_supported & ~is_yawning)
        # Without a baseline, wrinkles may explain some of the index, and in a photo all of it.
        index_score = np.where(has_baseline, pain_index, pain_index - points.frown_index)
        index_score *= ~is_yawning & (has_baseline | (not is_photo))
        resting_index = compute_pain_index(inputs.resting_side_units.mean(axis=1), 0, points)
        min_index = settings.discomfort_index + points.resting_variation * resting_index
        min_index[~has_baseline] = points.resting_index
        is_discomfort = (pain_index >= min_index) | (probability >= points.unclear)
        is_discomfort |= _detect_partial_grimaces(inputs, units, smile_probability, points)
        is_discomfort = np.where(is_yawning, ~is_clear_yawn, is_discomfort)

    level = is_discomfort.astype(np.int8)
    level[exceeds_pain_thresholds(class_score, index_score, model, settings, is_photo)] = PAIN
    return PainGrades(probability, pain_index, class_score, index_score, level, is_yawning)


def _find_supported_pain(
    inputs: FaceInputs, states: Scores, units: Scores, expressions: Scores, model: Model
) -> Mask:
    """Return where the `painful` class is credible. Video must hold it, so the bar is low."""
    points, probability, smile_probability = model.points, states[:, PAINFUL], states[:, HAPPY]
    if "happiness" in model.expressions:
        happiness = expressions[:, model.expressions.index("happiness")]
        smile_probability = (smile_probability + happiness) / 2
    max_smile = np.minimum(points.laughing, points.least_laughing + 2 * probability)
    is_supported = (units[:, AU04] >= points.present) & (units[:, AU06_07] >= points.faint)
    if is_supported.any():  # The baseline amplifies the class, so the raw units must agree.
        is_tense = compute_absolute_index(inputs.logits, points) >= points.resting_index
        is_supported &= is_tense | ~inputs.has_baseline
    return (smile_probability <= max_smile) & (is_supported | (probability >= points.sure_pain))


def _detect_yawns(faces: Rows, points: OperatingPoints) -> tuple[Mask, Mask]:
    """Return which faces yawn, and which of those the model also classifies as tired.

    A strong yawn has the brows and eyes of a scream, so a trace of `tired` makes it ambiguous.
    """
    logits = faces["logits"].astype(np.float32)  # A mirrored half of a yawn resembles pain.
    jaw_drop, eye_closure = sigmoid(logits[:, [UNIT.start + AU26, UNIT.start + AU43]]).T
    tired_probability = softmax(logits[:, STATE])[:, TIRED]
    is_clear = (jaw_drop >= points.slight) & (tired_probability >= points.clear_yawn)
    is_wide_open = (jaw_drop >= points.yawn_jaw_drop) & (eye_closure >= points.slight)
    return is_clear | (is_wide_open & (tired_probability >= points.yawn_tired)), is_clear


def _detect_partial_grimaces(
    inputs: FaceInputs,
    units: Scores,
    smile_probability: Scores,
    points: OperatingPoints,
) -> Mask:
    """Return which faces grimace with one side alone, or with one part and without a smile."""
    faces, has_baseline = inputs.faces, inputs.has_baseline
    half_faces = decode_half_face_logits(faces)
    side_units = subtract_resting_units(
        sigmoid(half_faces[..., UNIT]), np.nan_to_num(inputs.resting_side_units)
    )
    side_smiles = softmax(half_faces[..., STATE])[..., HAPPY]
    side_index = compute_pain_index(side_units, side_smiles, points).max(axis=1)
    side_index -= points.resting_index * ~has_baseline
    is_one_sided = (side_index >= points.side_index) & (hidden_side(faces) == BOTH)
    is_squinting = has_baseline & (
        np.maximum(units[:, AU06_07], units[:, AU09_10]) >= points.squint
    )
    is_squinting &= smile_probability < points.clear_smile
    stretch = faces["mouth_width"] / inputs.resting_mouth_width
    is_stretched = smile_probability < np.interp(
        stretch, points.mouth_stretch, points.stretch_smile, 0
    )
    return (is_one_sided | is_squinting | is_stretched) & (abs(faces["yaw_deg"]) < FRONTAL_DEG)
