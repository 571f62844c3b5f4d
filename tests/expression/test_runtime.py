import json

import onnx
import pytest

from miena.errors import ModelError
from miena.expression.card import CARD_KEY
from miena.expression.labels import EXPRESSIONS, STATES, UNITS
from miena.expression.runtime import DEFAULT_MODEL, Model
from miena.media.picture import Picture, Square


def test_the_shipped_model_is_small_and_carries_its_card():
    card = Model().card

    assert DEFAULT_MODEL.stat().st_size <= 5_000_000
    assert [card.labels[name] for name in ("expression", "units", "state")] == [
        EXPRESSIONS,
        UNITS,
        STATES,
    ]
    assert "model-labelled" in card.data
    assert b"site-packages" not in DEFAULT_MODEL.read_bytes()


def test_the_second_opinion_ships_and_another_is_refused(tmp_path):
    second = DEFAULT_MODEL.with_name(Model().card.second.file)

    assert DEFAULT_MODEL.stat().st_size + second.stat().st_size < 30_000_000
    assert b"site-packages" not in second.read_bytes()
    for name in (DEFAULT_MODEL.name, second.name):
        (tmp_path / name).write_bytes(DEFAULT_MODEL.read_bytes())
    with pytest.raises(ModelError, match="not trained with"):
        _ = Model(tmp_path / DEFAULT_MODEL.name).second


def test_a_face_scores_the_same_in_a_batch_as_alone(rest):
    crops = [Picture(rest).grey(Square(300 + 4 * n, 150, 170), 48) for n in range(20)]
    model = Model()

    for together, crop in zip(model(crops)["state"], crops, strict=True):
        assert together == pytest.approx(model([crop])["state"][0], abs=1e-4)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (None, "no model card"),
        ({"format": 99}, "newer miena"),
        ({"size_px": "big"}, "card is damaged"),
        ({"labels": {"expression": ["one"]}}, "does not match"),
    ],
)
def test_a_model_with_a_wrong_card_is_refused(tmp_path, change, message):
    proto = onnx.load(DEFAULT_MODEL)
    card = Model().card.model_dump(mode="json")
    onnx.helper.set_model_props(proto, {CARD_KEY: json.dumps(card | change)} if change else {})
    onnx.save(proto, tmp_path / "m.onnx")

    with pytest.raises(ModelError, match=message):
        Model(tmp_path / "m.onnx")


def test_a_damaged_model_is_one_line(cli, clip, tmp_path):
    (tmp_path / "m.onnx").write_bytes(DEFAULT_MODEL.read_bytes()[:100_000])

    done = cli("analyze", clip, "--model", "m.onnx")

    assert done.returncode == 1
    assert done.stderr.splitlines() == [
        "Cannot load m.onnx: it is damaged or not ONNX. Use a model.onnx that miena train wrote."
    ]
