import json
import os
import socket
import subprocess
import sys

import pytest
import torch
from torch.testing import assert_close

import miena
from miena.errors import UsageError
from miena.expression.runtime import Model
from miena.lab.augment.camera import compress
from miena.lab.augment.views import Views
from miena.lab.datasets.load import load
from miena.lab.loop import Lesson, fit
from miena.lab.losses import Loss
from miena.lab.models import resnet
from miena.lab.models.catalog import ARCHITECTURES, build
from miena.lab.optimizers import Optimizers
from miena.lab.predict import predict
from miena.lab.recipe import Recipe, load_recipe
from miena.lab.runs import complete_run
from miena.lab.start import starting_model
from miena.lab.teachers import Teachers
from miena.lab.train import Sources, train
from miena.lab.weights import DEFAULT_WEIGHTS, Trained, load_trained

SMALL = load_recipe("compact").model_copy(update={"epochs": 3, "batch": 10, "muon_rate": 0.005})


def quiet(*_):
    pass


@pytest.mark.parametrize("path", sorted(DEFAULT_WEIGHTS.with_name("recipes").glob("*.toml")))
def test_the_named_recipes_are_valid(path):
    assert load_recipe(path.stem).architecture in ARCHITECTURES


def test_a_recipe_trains_the_one_that_it_comes_after_first(stripes, tmp_path):
    stages = {"epochs": 1, "after": "compact-quick", "teachers": ["compact-quick"], "rate": 1e-9}
    recipe = Recipe(architecture="compact", batch=10, **stages)

    complete_run(stripes, recipe, tmp_path / "run", Sources(), None, quiet, quiet)

    first, second = (load_trained(tmp_path / run) for run in ("run/compact-quick", "run"))
    assert_close(second.model.last_layer.weight, first.model.last_layer.weight)
    (tmp_path / "mine.toml").write_text(
        'architecture="compact"\nepochs=1\nbatch=2\nrate=1\nafter="x"'
    )
    with pytest.raises(UsageError, match="teachers take only"):
        load_recipe(str(tmp_path / "mine.toml"))


def test_a_second_opinion_is_trained_and_joined(stripes, tmp_path):
    recipe = Recipe(architecture="compact", batch=10, epochs=1, rate=1e-9, second="compact-quick")

    card = complete_run(stripes, recipe, tmp_path / "run", Sources(), None, quiet, quiet)

    assert Model(tmp_path / "run/model.onnx").second.card.version == card.second.version
    untrained, trained = card.second.blends["expression"].weights
    assert trained > untrained


@pytest.mark.parametrize("channels", [1, 3])
def test_compression_damages_a_face_but_keeps_it(channels):
    torch.manual_seed(0)
    faces = torch.linspace(0, 1, 48).expand(6, channels, 48, 48) + 0.05 * torch.randn(6, 1, 48, 48)

    assert 0.01 < (compress(faces) - faces).abs().mean() < 0.06


@pytest.mark.parametrize(
    ("name", "untouched"), [("fer-pcvt", True), ("octonion-vit", True), ("fer-pcvt-cpu", False)]
)
def test_the_papers_recipes_leave_the_faces_as_they_are(name, untouched):
    torch.manual_seed(0)
    pixels = torch.randint(256, (8, 48, 48), dtype=torch.uint8)
    points, at_rest = torch.full((8, 4, 2), torch.nan), torch.zeros(8).bool()

    faces, *_ = Views(pixels, points, at_rest, load_recipe(name).augment)(torch.arange(8))

    assert (faces[:, 0] == pixels).flatten(1).all(dim=1).tolist() == [untouched] * 8


def test_an_interrupted_run_resumes_to_the_same_weights(stripes, tmp_path):
    def interrupt(share, _):
        if share > 0.5:
            raise KeyboardInterrupt

    data = load(stripes, 48, 1)
    train(data, SMALL, tmp_path / "whole", quiet, Sources())
    with pytest.raises(KeyboardInterrupt):
        train(data, SMALL, tmp_path / "broken", interrupt, Sources())
    train(data, SMALL, tmp_path / "broken", quiet, Sources())

    whole, resumed = (torch.load(tmp_path / run / "checkpoint.pt") for run in ("whole", "broken"))
    assert_close(resumed["model"], whole["model"], atol=0, rtol=0)
    assert resumed["history"] == whole["history"]
    with pytest.raises(UsageError, match="another recipe"):
        train(data, SMALL.model_copy(update={"seed": 1}), tmp_path / "whole", quiet, Sources())


def test_fine_tuning_learns_new_classes_and_leaves_the_alerts_to_the_shipped_model(
    cli, stripes, tmp_path, clip
):
    done = cli("train", stripes, "--init", "default", "--out", "run", "--epochs", 2)
    assert (done.returncode, done.stderr) == (0, "")
    assert "the built-in model decides pain" in done.stdout

    crops = miena.analyze(stripes, cropped=True, model=tmp_path / "run/model.onnx").frames
    assert [row["expression"] for row in crops] == ["Level stripes"] * 12 + ["upright"] * 12
    assert "p_Level stripes" in crops.columns
    episodes = miena.analyze(clip, model=tmp_path / "run/model.onnx").summary["people"][0][
        "episodes"
    ]
    assert [episode["state"] for episode in episodes] == ["neutral", "happy"]

    assert cli("export", stripes, "run", "--out", "small.onnx", "--int8").returncode == 0
    assert cli("evaluate", stripes, "run", "small.onnx", "--out", "scores").returncode == 0
    runs = json.loads((tmp_path / "scores/evaluation.json").read_text())["runs"]
    assert [(run["model"]["precision"], run["confusion"]) for run in runs] == [
        (p, [[2, 0], [0, 2]]) for p in ("float32", "int8")
    ]


@pytest.mark.parametrize("pain", [("ouch",), ("upright", "level stripes")])
def test_pain_must_name_some_of_the_classes(stripes, tmp_path, pain):
    recipe = SMALL.model_copy(update={"pain": pain})

    with pytest.raises(UsageError, match="classes: Level stripes, upright"):
        complete_run(stripes, recipe, tmp_path / "run", Sources(), None, quiet, quiet)


def test_the_octonion_model_trains_in_two_stages_and_its_ablation_in_one(stripes, tmp_path):
    start = resnet.backbone(50).state_dict()
    torch.save(start, tmp_path / "start.pt")
    data, sources = load(stripes, 32, 3), Sources(backbone=str(tmp_path / "start.pt"))

    for name, tuned in (("octonion-vit", True), ("octonion-vit-frozen", False)):
        recipe = Recipe(
            architecture=name, size_px=32, epochs=1, batch=10, rate=1e-4, transformer_faces=10
        )
        model = train(data, recipe, tmp_path / name, quiet, sources).model

        assert (tmp_path / name / "extractor").exists() == tuned
        assert torch.equal(model.backbone.conv1.weight, start["conv1.weight"]) != tuned


def test_the_transformer_has_its_own_batch_and_no_muon(stripes, tmp_path):
    torch.save(resnet.backbone(50).state_dict(), tmp_path / "start.pt")
    small = {"size_px": 32, "transformer_faces": 6, "transformer_batch": 2, "muon_rate": 0.01}
    recipe = load_recipe("octonion-vit-cpu").model_copy(
        update={"architecture": "octonion-vit-frozen", **small}
    )

    train(
        load(stripes, 32, 3), recipe, tmp_path, quiet, Sources(backbone=str(tmp_path / "start.pt"))
    )

    saved = torch.load(tmp_path / "checkpoint.pt")
    assert ("muon" in saved, saved["adam"]["state"][0]["step"]) == (False, 3)


def test_a_teacher_blends_into_the_labels_and_fills_those_missing():
    targets = {"expression": torch.tensor([[1.0, 0.0], [torch.nan, torch.nan]])}
    taught, logits = (
        torch.tensor([[0.2, 0.8], [0.5, 0.5]]).log(),
        torch.tensor([[0.6, 0.4], [0.5, 0.5]]).log().requires_grad_(),
    )

    Loss(targets, {"expression": 1}, 0.5)(
        {"expression": logits}, torch.arange(2), {}, {"expression": taught}
    ).backward()

    assert_close(logits.grad, torch.zeros(2, 2))


def test_a_teachers_rare_states_are_not_weighted_up_again():
    labelled = torch.eye(2)[[0] * 9 + [1]]
    targets = {"state": torch.cat([labelled, torch.full((1, 2), torch.nan)])}
    logits = torch.tensor([[0.7, 0.3]]).log().requires_grad_()

    Loss(targets, {"state": 1})(
        {"state": logits}, torch.tensor([10]), {}, {"state": logits.detach()}
    ).backward()

    assert_close(logits.grad, torch.zeros(1, 2))


def test_the_compact_model_inherits_all_its_weights_from_its_teacher(stripes):
    data, recipe = load(stripes, 48, 1), load_recipe("teacher")
    teacher = Trained(
        build(recipe.architecture, {"expression": len(data.labels["expression"])}),
        data.labels,
        recipe,
    )

    student = starting_model(SMALL, data.labels, data.splits["train"], teacher, None)

    given = teacher.model.state_dict()
    assert all(torch.equal(weight, given[name]) for name, weight in student.state_dict().items())


def test_the_backbone_is_for_the_stage_that_comes_first(stripes, tmp_path):
    recipe = SMALL.model_copy(update={"after": "compact-quick"})

    with pytest.raises(UsageError, match="no ResNet backbone"):
        complete_run(stripes, recipe, tmp_path, Sources(backbone="mine.pt"), None, quiet, quiet)

    assert not (tmp_path / "compact-quick/checkpoint.pt").exists()


def test_teachers_are_averaged_by_the_names_of_their_labels():
    def teacher(**logits):
        model = build("compact", {"expression": len(logits)}).eval()
        model.last_layer.weight.data.zero_()
        model.last_layer.bias.data = torch.tensor([*logits.values()])
        return Trained(model, {"expression": tuple(logits)}, SMALL)

    both = (teacher(a=1.0, b=2.0), teacher(c=9.0, b=6.0, a=3.0))

    taught = Teachers(both, {"expression": ("a", "b")})(torch.rand(2, 1, 48, 48))

    assert taught["expression"].tolist() == [[2, 4], [2, 4]]


def test_the_rate_rises_from_the_first_layer_to_the_last():
    model = torch.nn.Sequential(*(torch.nn.Linear(1, 1, bias=False) for _ in range(3)))
    recipe = Recipe(architecture="compact", epochs=1, batch=2, rate=0.1, first_rate_share=0.01)
    before = [weight.item() for weight in model.parameters()]

    sum(model.parameters()).backward()
    Optimizers(model, recipe, 1, 1).step(0)

    moved = [old - new.item() for old, new in zip(before, model.parameters(), strict=True)]
    assert moved == pytest.approx([0.001, 0.01, 0.1], rel=1e-3)


def test_a_student_learns_from_a_teacher_that_knows_its_classes(stripes, tmp_path):
    recipe = load_recipe("fine-tune").model_copy(update={"epochs": 3})
    with pytest.raises(UsageError, match="teacher does not know"):
        complete_run(
            stripes,
            recipe,
            tmp_path / "run",
            Sources(teachers=(load_trained("default"),)),
            None,
            quiet,
            quiet,
        )

    data = load(stripes, 48, 1)
    teacher = train(
        data, recipe, tmp_path / "teacher", quiet, Sources(init=load_trained("default"))
    )
    contrary = Trained(teacher.model, {"expression": data.labels["expression"][::-1]}, recipe)
    obedient = recipe.model_copy(update={"teacher_weight": 1, "keep_last": True, "batch": 4})
    obedient = obedient.model_copy(update={"rate": 0.003, "epochs": 5})
    sources = Sources(init=teacher, teachers=(contrary,))

    student = train(data, obedient, tmp_path / "student", quiet, sources)

    faces = data.splits["validation"]
    taught, learned = (
        predict(each.model, faces.pixels)["expression"] for each in (teacher, student)
    )
    assert taught.argmax(axis=1).tolist() == faces.classes.tolist()
    assert learned.argmax(axis=1).tolist() == (1 - faces.classes).tolist()


@pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")
def test_two_processes_train_one_model(stripes, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    shared = {
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": str(port),
        "WORLD_SIZE": "2",
        "LOCAL_WORLD_SIZE": "2",
    }
    shared |= {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}
    command = [
        sys.executable,
        "-m",
        "miena",
        "train",
        stripes,
        "--init",
        "default",
        "--out",
        tmp_path / "run",
        "--epochs",
        "2",
    ]

    processes = [
        subprocess.Popen(
            command,
            env=os.environ | shared | {"RANK": rank, "LOCAL_RANK": rank},
            stdout=subprocess.PIPE,
            text=True,
        )
        for rank in "01"
    ]
    said = [process.communicate(timeout=300)[0] for process in processes]

    assert [process.returncode for process in processes] == [0, 0]
    assert ["Validation: expression accuracy 1" in text for text in said] == [True, False]


def test_the_result_is_drawn_back_towards_the_starting_weights(tmp_path):
    lesson = Lesson(torch.ones(10), lambda learner, _: learner.weight.sum(), lambda _: {}, {})

    def moved(share):
        model = torch.nn.Linear(1, 1)
        model.weight.data.zero_()
        recipe = SMALL.model_copy(update={"back_to_start": share})
        fit(model, lesson, recipe, 2, tmp_path / str(share), quiet)
        return model.weight.item()

    assert moved(0.25) == pytest.approx(0.75 * moved(0))
    assert moved(0) < 0


@pytest.mark.parametrize(("keep_last", "kept"), [(False, 0), (True, -1)])
def test_the_best_epoch_is_kept_or_the_last(tmp_path, keep_last, kept):
    model, weights = torch.nn.Linear(1, 1), []

    def validate(judged):
        weights.append(judged.weight.item())
        return {"accuracy": 1 / len(weights)}

    lesson = Lesson(torch.ones(10), lambda learner, _: learner.weight.sum(), validate, {})
    fit(model, lesson, SMALL.model_copy(update={"keep_last": keep_last}), 3, tmp_path, quiet)

    assert (len(set(weights)), model.weight.item()) == (3, weights[kept])
