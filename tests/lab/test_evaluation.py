import numpy as np
import pytest
import torch

from miena.lab.calibrate import calibrate, fit_scaling
from miena.lab.datasets.faces import DataSet, Split
from miena.lab.evaluation import intervals, metrics
from miena.lab.models.catalog import build


def test_the_papers_figures_by_hand():
    figures = metrics.per_class(np.array([[8, 2, 0], [4, 6, 0], [0, 0, 0]]))

    first = {name: values[0] for name, values in figures.items()}
    assert first == pytest.approx(
        {
            "precision": 8 / 12,
            "specificity": 0.6,
            "sensitivity": 0.8,
            "f1": 16 / 22,
            "g_mean": 0.48**0.5,
        },
        abs=1e-4,
    )
    assert figures["sensitivity"][2] is None


def test_a_perfect_score_on_few_faces_or_few_people_leaves_doubt():
    people = np.repeat(list("abcde"), 80)

    assert metrics.accuracy(np.ones(23, bool))["interval"] == [round(0.025 ** (1 / 23), 4), 1]
    assert metrics.accuracy(np.ones(400, bool), people)["interval"] == pytest.approx(
        [0.025 ** (1 / 5), 1], abs=0.02
    )


@pytest.mark.parametrize("people", [3, 10])
def test_intervals_cover_the_truth_though_people_differ(people):
    random, shares, rates = np.random.default_rng(0), [], []
    for _ in range(60):
        counts, hours = random.integers(1, 30, people), random.uniform(0.2, 2, people)
        low, high = intervals.of_share(
            random.binomial(counts, random.beta(1.8, 0.2, people)), counts
        )
        shares.append(low <= 0.9 <= high)
        low, high = intervals.of_rate(random.poisson(hours * random.gamma(2, 3, people)), hours)
        rates.append(low <= 6 <= high)

    assert min(np.mean(shares), np.mean(rates)) >= 0.9


def test_one_persons_rate_has_poissons_exact_interval():
    assert intervals.of_rate([0], [1]) == [0, 3.69]
    assert intervals.of_rate([10], [2]) == [2.4, 9.2]


def test_calibration_error():
    assert metrics.calibration(np.full(10, 0.9), np.arange(10) < 6)["error"] == pytest.approx(0.3)


def test_basic_special_and_unseen_accuracy():
    labels = [
        "happiness",
        "sadness",
        "surprise",
        "anger",
        "painful",
        "strained",
        "tired",
        "neutral",
    ]
    truth = np.arange(8)

    figures = metrics.figures(labels, truth, np.eye(8)[[0, 1, 2, 3, 4, 4, 4, 7]], truth > 3, None)

    assert [
        figures[f"accuracy{name}"]["value"] for name in ("", "_basic", "_special", "_unseen")
    ] == [0.75, 1, 0.5, 0.5]


def test_calibration_recovers_a_known_temperature_and_bias():
    torch.manual_seed(0)
    logits, bias = torch.randn(20_000, 3), torch.tensor([0.5, 0.0, -0.5])
    classes = torch.multinomial((2 * logits + bias).softmax(dim=1), 1)[:, 0]

    scale, fitted = fit_scaling(logits, classes)

    assert [scale.item(), *fitted.tolist()] == pytest.approx([2, *bias.tolist()], abs=0.06)


def test_only_classes_rarer_than_the_median_are_lifted():
    classes = np.repeat([0, 1, 2], [16, 8, 2])
    split = Split.of_classes(np.zeros((26, 48, 48), np.uint8), classes, 3)
    data = DataSet("", "", {"expression": ("a", "b", "c")}, {"train": split, "validation": split})

    def biases(lift):
        torch.manual_seed(0)
        model = build("compact", {"expression": 3}).eval()
        calibrate(model, data, lift)
        return model.last_layer.bias

    assert (biases(0.5) - biases(0)).tolist() == pytest.approx([0, 0, np.log(2)], abs=1e-5)


def test_the_states_are_calibrated_to_the_validation_faces_that_have_one():
    split = Split.of_classes(np.zeros((500, 48, 48), np.uint8), np.arange(500) % 2, 2)
    split.targets["state"] = np.repeat([[1, 0], [0, 1], [np.nan] * 2], [320, 80, 100], axis=0)
    torch.manual_seed(0)
    model = build("compact", {"expression": 2, "state": 2}).eval()

    calibrate(
        model, DataSet("", "", {"expression": ("a", "b")}, {"train": split, "validation": split}), 0
    )

    states = model(torch.zeros(1, 1, 48, 48))["state"].softmax(dim=1)
    assert states[0].tolist() == pytest.approx([0.8, 0.2], abs=0.01)
