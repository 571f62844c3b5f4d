import os
import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    "start",
    [
        ["-m", "miena", "analyze"],
        ["-c", "import miena, sys; miena.analyze(sys.argv[1]).save('miena-results')"],
    ],
)
def test_it_runs_without_a_console_as_under_pythonw(tmp_path, clip, start):
    command = [sys.executable, *start, clip]

    subprocess.run(command, cwd=tmp_path, preexec_fn=lambda: os.closerange(0, 3), check=True)

    assert "happy" in (tmp_path / "miena-results/frames.csv").read_text()
