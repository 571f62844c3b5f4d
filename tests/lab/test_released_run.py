"""A run that release 05263ff trained still opens."""

import pytest
from PIL import Image

import miena
from benchmarks.data import DATA

RUN = DATA.parent / "released/05263ff/run"


@pytest.mark.skipif(not RUN.is_dir(), reason=f"needs {RUN}")
def test_its_weights_read_a_face_as_its_onnx_file_does_and_exit_quietly(cli, rest, tmp_path):
    Image.fromarray(rest).save(tmp_path / "face.png")
    [row] = miena.analyze(tmp_path / "face.png", model=RUN / "model.onnx").frames

    done = cli("explain", "face.png", RUN, "--label", "détendu")

    assert (done.returncode, done.stderr) == (0, "")
    label, _, rest_of_line = done.stdout.partition(": ")
    assert label == "détendu"
    assert int(rest_of_line.partition("%")[0]) == pytest.approx(100 * row["p_détendu"], abs=3)
