from collections import Counter

import numpy as np
import pytest
from PIL import Image

from benchmarks.data import DATA
from miena.errors import DataError
from miena.lab.datasets.ferplus import majority
from miena.lab.datasets.load import list_files, load
from miena.lab.recipe import load_recipe
from miena.lab.runs import data_for


def listed(root):
    return [(item.path.name, item.label, item.split) for item in list_files(root).items]


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def test_the_majority_rule():
    votes = [
        [4, 1, 1, 1, 3, 0, 0, 0, 0, 0],
        [5, 5] + [0] * 8,
        [0] * 8 + [6, 4],
        [0, 6] + [0] * 6 + [2, 2],
    ]

    assert majority(np.array(votes, np.uint8)).tolist() == [0, -1, -1, 1]


@pytest.mark.data
def test_ferplus_has_the_published_counts():
    data = load(DATA / "ferplus", 48, 1)

    assert [(split.classes >= 0).sum() for split in data.splits.values()] == [25_060, 3_199, 3_153]
    assert [np.isfinite(s.targets["state"][:, 0]).sum() for s in data.splits.values()] == [
        9_802,
        945,
        0,
    ]


def test_fer2013s_tables_with_and_without_votes(tmp_path):
    usages = ("Training", "PublicTest", "PrivateTest")
    rows = [f"3,{usage},{' '.join([str(n)] * 2304)}" for n, usage in enumerate(usages)]
    write(tmp_path / "icml_face_data.csv", "\n".join(["emotion, Usage, pixels", *rows]))

    plain = load(tmp_path, 48, 1)
    header = (
        "Usage,Image name,neutral,happiness,surprise,sadness,anger,disgust,fear,contempt,unknown,NF"
    )
    write(
        tmp_path / "fer2013new.csv",
        "\n".join([header, *(f"{u},,0,0,0,0,10,0,0,0,0,0" for u in usages)]),
    )
    voted = load(tmp_path, 48, 1)

    assert plain.labels["expression"][plain.splits["test"].classes[0]] == "happiness"
    assert voted.labels["expression"][voted.splits["test"].classes[0]] == "anger"
    assert (voted.splits["test"].pixels == 2).all()
    assert voted.labels["state"][voted.splits["train"].targets["state"][0].argmax()] == "angry"


def test_unpacked_ferplus(tmp_path, put):
    for folder in ("FER2013Train", "FER2013Valid", "FER2013Test"):
        put(tmp_path / folder / "fer0.png")
        write(tmp_path / folder / "label.csv", 'fer0.png,"(0, 0, 48, 48)",0,0,0,0,2,1,0,7,0,0\n')

    data = load(tmp_path, 48, 1)

    assert data.labels["expression"][data.splits["test"].classes[0]] == "contempt"


def test_raf_db(tmp_path):
    write(tmp_path / "compound/EmoLabel/list_patition_label.txt", "train_00001.jpg 11\n")
    write(
        tmp_path / "basic/EmoLabel/list_patition_label.txt",
        "train_00001.jpg 5\r\ntest_0001.jpg 1\r\n",
    )
    (tmp_path / "basic/Image/aligned").mkdir(parents=True)

    assert listed(tmp_path) == [
        ("train_00001_aligned.jpg", "sadness", "train"),
        ("test_0001_aligned.jpg", "surprise", "test"),
    ]


def test_repackaged_raf_db(tmp_path, put):
    for split in ("train", "test"):
        for number in range(1, 8):
            put(tmp_path / f"{split}/{number}/{split}_{number}_aligned.jpg")

    assert listed(tmp_path)[-1] == ("test_7_aligned.jpg", "neutral", "test")


def test_affectnets_tables_with_their_flaws(tmp_path, put):
    rows = [f"1/{n}.jpg,0,0,40,40,1;2,{n % 2 * 6},0,0" for n in range(14)]
    flawed = ["1/a.jpg,NULL,NULL,NULL,NULL,NULL,NULL,-2,-2", "1/b.jpg,0,0,9,9,1;2,10,-2,-2"]
    write(
        tmp_path / "Manually_Annotated_file_lists/training.csv",
        "\n".join(["path,x,y,w,h,points,expression,v,a", *rows[:12], *flawed]),
    )
    write(tmp_path / "Manually_Annotated_file_lists/validation.csv", "\n".join(rows[12:]))
    for number in range(1, 14):
        put(tmp_path / f"Manually_Annotated_Images/1/{number}.jpg")

    data = load(tmp_path, 64, 3)

    assert data.labels["expression"] == ("anger", "neutral")
    assert (data.splits["test"].classes.tolist(), data.splits["test"].pixels.shape) == (
        [1, 0],
        (2, 64, 64, 3),
    )
    assert "0.jpg" in data.notes[0]


def test_affectnets_arrays(tmp_path, put):
    for split, label in (("train_set", "2"), ("val_set", 7)):
        put(tmp_path / split / "images/4.jpg")
        (tmp_path / split / "annotations").mkdir()
        np.save(tmp_path / split / "annotations/4_exp.npy", np.array(label))

    assert listed(tmp_path) == [("4.jpg", "sadness", "train"), ("4.jpg", "contempt", "test")]


def test_the_octonion_papers_recipe_leaves_out_affectnets_contempt(tmp_path, put):
    for split, count in (("train_set", 48), ("val_set", 8)):
        (tmp_path / split / "annotations").mkdir(parents=True)
        for number in range(count):
            put(tmp_path / f"{split}/images/{number}.jpg")
            np.save(tmp_path / f"{split}/annotations/{number}_exp.npy", np.array(number % 8))

    seven, eight = (data_for(load_recipe(r), tmp_path, None) for r in ("octonion-vit", "compact"))

    assert (seven.description, len(seven.splits["test"].pixels)) == ("AffectNet-7", 7)
    assert {*eight.labels["expression"]} - {*seven.labels["expression"]} == {"contempt"}


def test_sfew(tmp_path, put):
    for folder in ("Train/Train_Aligned_Faces", "Val/Val_Aligned_Faces_new/Val_Aligned_Faces"):
        for label in ("Angry", "Surprise"):
            put(tmp_path / folder / label / "film_1_2.png")

    assert [row[1:] for row in listed(tmp_path)] == [
        ("angry", "train"),
        ("surprised", "train"),
        ("angry", "test"),
        ("surprised", "test"),
    ]


def test_ck_plus_is_aligned_and_split_by_person(tmp_path, rest):
    for person in ("S005", "S006", "S007"):
        for sequence in ("001", "002"):
            folder = tmp_path / "cohn-kanade-images" / person / sequence
            folder.mkdir(parents=True)
            for frame in range(1, 6):
                Image.fromarray(rest).save(
                    folder / f"{person}_{sequence}_{frame:08}.png", compress_level=0
                )
        write(
            tmp_path / f"Emotion/{person}/001/{person}_001_00000005_emotion.txt",
            "   3.0000000e+00\n",
        )

    data = load(tmp_path, 48, 1)

    assert data.labels["expression"] == ("disgust", "neutral")
    assert data.splits["validation"].classes.tolist() == [1, 0, 0, 0]
    assert not set(data.splits["validation"].people) & set(data.splits["train"].people)
    assert data.splits["train"].pixels[0].mean() > 110  # The face, not the dark frame around it.


def test_class_folders_keep_their_names_and_get_a_validation_share(stripes):
    (stripes / "upright/._1.png").write_bytes(b"\0")

    data = load(stripes, 48, 1)

    assert data.labels == {"expression": ("Level stripes", "upright")}
    assert Counter(data.splits["validation"].classes.tolist()) == {0: 2, 1: 2}


def test_a_manifest_as_excel_saves_it_and_its_folds(tmp_path, put):
    rows = [
        f"{put(tmp_path / f'in/{n}.png').name};{('Pain', 'rest', 'pain', 'Rest')[n % 4]};P{n // 2}"
        for n in range(8)
    ]
    write(
        tmp_path / "manifest.csv",
        "\ufeffOur study;;\r\n\r\nFile;Label;Patient\r\n"
        + "\r\n".join(f"in\\{row}" for row in rows),
    )

    folds = [load(tmp_path, 48, 1, fold) for fold in range(1, 5)]

    assert folds[0].labels["expression"] == ("Pain", "rest")
    assert sorted(person for data in folds for person in set(data.splits["test"].people)) == [
        "P0",
        "P1",
        "P2",
        "P3",
    ]


def test_faults_are_named_before_training(stripes, tmp_path, put):
    def refused(path, message):
        with pytest.raises(DataError, match=message):
            load(path, 48, 1)

    refused(stripes / "upright", "layout is not known")
    (stripes / "upright/3.png").write_text("no picture")
    refused(stripes, r"3\.png")
    (stripes / "third").mkdir()
    refused(stripes, "third is empty")
    for place in ("train/a/ann", "train/b/bob", "val/a/cy", "test/b/ann"):
        put(tmp_path / "split" / place / "1.png")
    refused(tmp_path / "split", "person ann is in both")
