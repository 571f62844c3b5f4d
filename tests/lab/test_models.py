import numpy as np
import pytest
import torch
from torch.nn import functional
from torch.testing import assert_close

from miena.errors import ModelError
from miena.expression.runtime import Model
from miena.lab.augment.views import as_planes
from miena.lab.datasets.faces import DataSet, Split
from miena.lab.explain import explain, grad_cam, rollout
from miena.lab.export import export
from miena.lab.models import resnet
from miena.lab.models.catalog import ARCHITECTURES, build, parameters
from miena.lab.models.classifier import Classifier
from miena.lab.muon import orthogonalize
from miena.lab.predict import predict
from miena.lab.recipe import load_recipe
from miena.lab.weights import Trained, load_trained
from miena.media.picture import Picture, Square

# The others differ from one of these only in where their weights start.
DISTINCT = [name for name in ARCHITECTURES if not name.endswith(("-pretrained", "-frozen"))]


def test_the_octonion_transformer_has_the_published_size(cli):
    lines = cli("models", "octonion-vit", "--classes", 7).stdout.splitlines()
    table = {line.split()[0]: line.split()[-1] for line in lines}

    assert table["Transformer"] == "6,692,679"
    assert (table["head.channel_patch_encoder"], table["head.mlp.2"]) == ("26,976", "6,293,504")


@pytest.mark.parametrize(
    ("name", "published", "off_by"),
    [
        ("pcvt-linear", 2.46e6, 0.05),
        ("cvt", 19.55e6, 0.01),
        ("vit-small", 21.59e6, 0.01),
        ("pvt-shallow", 6.25e6, 0.08),
    ],
)
def test_baselines_have_their_published_sizes(name, published, off_by):
    assert parameters(build(name, {"expression": 7})) == pytest.approx(published, rel=off_by)


def test_baselines_have_the_sizes_that_their_layouts_add_up_to():
    def size(name):
        return parameters(build(name, {"expression": 7}))

    def linear(inputs, outputs):
        return (inputs + 1) * outputs

    block = 4 * linear(384, 384) + linear(384, 1536) + linear(1536, 384) + 2 * 768
    tokens = linear(3 * 16 * 16, 384) + (1 + 197) * 384

    assert size("resnet18") == 11_689_512 - linear(512, 1000) + linear(512, 7)  # torchvision's
    assert size("vit-small") == tokens + 12 * block + 768 + linear(384, 7)
    width = build("pcvt-linear", {"expression": 7}).last_layer.in_features
    hidden = linear(width, 5 * width) + linear(5 * width, 7)
    assert size("pcvt-mlp") - size("pcvt-linear") == hidden - linear(width, 7)


@pytest.mark.parametrize(("name", "count"), [("vit", 85_804_808), ("pvt", 12_458_504)])
def test_an_architecture_that_weights_were_stored_for_keeps_its_size(name, count):
    assert parameters(build(name, {"expression": 8})) == count


def test_a_face_scores_the_same_in_any_batch_unless_valc_is_as_published():
    model, faces = load_trained("default").model, torch.rand(4, 1, 48, 48) * 255

    assert_close(model(faces)["state"][:2], model(faces[:2])["state"], atol=1e-4, rtol=0)
    model.classifier.shares_batch = True
    assert (model(faces)["state"][:2] - model(faces[:2])["state"]).abs().max() > 0.01


def test_the_shipped_weights_are_those_of_the_shipped_file(analyzer, rest, smile):
    x, y, width, height = analyzer.photo(rest)[0].box
    square = Square(x + width / 2, y + height / 2, height)
    crops = np.array([Picture(rgb).grey(square, 48) for rgb in (rest, smile)])

    from_torch, from_onnx = predict(load_trained("default").model, crops), Model()(list(crops))

    assert from_onnx["state"] == pytest.approx(from_torch["state"], abs=0.6)


@pytest.mark.parametrize(
    ("name", "int8"), [*((name, False) for name in DISTINCT), ("resnet18", True)]
)
def test_every_architecture_exports_by_value_and_can_be_explained(tmp_path, name, int8):
    torch.manual_seed(0)
    shape = (4, 64, 64, 3)[: 3 + (ARCHITECTURES[name].channels == 3)]
    pixels = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    split, labels = (
        Split.of_classes(pixels, np.array([0, 1, 2, 0]), 3),
        {"expression": ("a", "b", "c")},
    )
    model = build(name, {"expression": 3}, 64).eval()
    trained = Trained(
        model, labels, load_recipe("compact").model_copy(update={"architecture": name})
    )

    export(
        trained,
        DataSet("", "", labels, {"train": split, "validation": split}),
        tmp_path / "m.onnx",
        int8,
    )

    expected = predict(model, pixels)["expression"]
    tolerance = (0.15 if int8 else 1e-3) * float(abs(expected).max())
    assert Model(tmp_path / "m.onnx")(list(pixels))["expression"] == pytest.approx(
        expected, abs=tolerance
    )
    panels = 2 if name in ("resnet18", "ortho-cnn") else 3
    assert explain(trained, pixels[0], "b", cropped=True).picture.width == 288 * panels

    # A class that no feature feeds has no support anywhere; one that some do has some, or its
    # opposite has.
    face, weights = as_planes(torch.from_numpy(pixels[:1])), model.last_layer.weight.data
    weights[1], weights[2] = 0, -weights[0]
    own, unfed, opposite = (grad_cam(model, face, "expression", place) for place in range(3))
    assert (unfed.max(), (own * opposite).max()) == (0, 0)
    assert (own + opposite).max() > 0


class Corners(Classifier):
    """Its maps are the pixels, and every place attends to the top right."""

    def __init__(self):
        super().__init__({"expression": 1}, 2, 1)

    def prepare(self, faces):
        return faces.clone().requires_grad_()

    def maps(self, prepared):
        keys = torch.tensor([0.0, 99, 0, 0]).view(1, 1, 4, 1)
        for _ in range(2):
            functional.scaled_dot_product_attention(torch.ones_like(keys), keys, keys)
        return prepared

    def logits(self, maps):
        return (maps * torch.tensor([[1, 2], [-1, 0]])).sum(dim=(2, 3))


def test_grad_cam_and_rollout_by_hand():
    face = torch.tensor([[[[3.0, 4], [5, 6]]]])

    assert grad_cam(Corners(), face, "expression", 0).tolist() == [[3, 8], [0, 0]]
    # Each of two layers keeps half of every share, and gives the rest to the top right.
    assert_close(rollout(Corners(), face), torch.tensor([[1, 13], [1, 1]]) / 16)


def test_the_second_opinion_drops_the_rim_and_is_explained_over_the_whole_face():
    torch.manual_seed(0)
    model, face = build("second-opinion", {"expression": 2}).eval(), torch.rand(1, 1, 48, 48) * 255

    heat, shares = grad_cam(model, face, "expression", 0), rollout(model, face)

    assert model.maps(model.prepare(face)).shape[2:] == (5, 5)
    assert heat.shape == shares.shape == (7, 7)
    assert heat.sum() == pytest.approx(heat[1:-1, 1:-1].sum())
    assert 0 < shares[0].max() < shares[1:-1, 1:-1].min()


def test_a_smile_is_explained_by_the_lower_face(analyzer, smile):
    x, y, width, height = analyzer.photo(smile)[0].box
    face = torch.tensor(Picture(smile).grey(Square(x + width / 2, y + height / 2, height), 48))[
        None, None
    ].float()
    trained = load_trained("default")

    heat = grad_cam(trained.model, face, "units", trained.labels["units"].index("au12"))

    assert heat[3:].sum() > heat[:3].sum()


def test_a_backbone_loads_from_a_checkpoint_and_a_wrong_one_is_refused(tmp_path):
    given, own = resnet.backbone(18), resnet.backbone(18)
    weights = {f"module.{name}": tensor for name, tensor in given.state_dict().items()}
    torch.save(
        {"state_dict": weights | {"module.fc.weight": torch.ones(1)}}, tmp_path / "faces.pth"
    )

    resnet.load_backbone(own, str(tmp_path / "faces.pth"))

    assert_close(own.state_dict(), given.state_dict())
    with pytest.raises(ModelError, match=r"faces\.pth"):
        resnet.load_backbone(resnet.backbone(50), str(tmp_path / "faces.pth"))


def test_muon_evens_out_singular_values():
    torch.manual_seed(0)
    values = torch.linalg.svdvals(orthogonalize(torch.randn(64, 16) * torch.linspace(1, 10, 16)))

    assert 0.6 < values.min() <= values.max() < 1.3
