#!/usr/bin/env python3
"""Sets up `.venv` beside this file if need be, then runs miena or its tests in it.

python3 run.py demo                any miena command
python3 run.py test [ARGS]         pytest
python3 run.py test --lab [ARGS]   the same with PyTorch, for the tests of training

Any Python 3 can start it: `.venv` is made with the one that `.python-version` names.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
VERSION = (ROOT / ".python-version").read_text().strip()
LAB_COMMANDS = ("models", "train", "evaluate", "episodes", "explain", "export")


def is_wanted(*python):
    """Whether this command starts the right Python. A version manager's stub may start none."""
    asked = [*python, "-c", "import sys; print('%d.%d' % sys.version_info[:2], end='')"]
    return bool(shutil.which(str(python[0]))) and (
        subprocess.run(asked, capture_output=True, text=True, cwd=ROOT).stdout == VERSION
    )


def set_up(*command, **options):
    if subprocess.call(command, cwd=ROOT, **options):
        sys.exit(f"The installation failed, for the reason above. miena needs Python {VERSION}.")


def make_environment():
    for python in ([sys.executable], [f"python{VERSION}"], ["py", f"-{VERSION}"]):
        if is_wanted(*python):
            return set_up(*python, "-m", "venv", "--clear", ENVIRONMENT)
    by_uv = ("venv", "--quiet", "--clear", "--seed", "--python", VERSION, ENVIRONMENT)
    if shutil.which("uv"):
        return set_up("uv", *by_uv)
    with tempfile.TemporaryDirectory() as folder:
        set_up(sys.executable, "-m", "venv", folder)
        python = Path(folder, PYTHON.relative_to(ENVIRONMENT))
        set_up(python, "-m", "pip", "install", "--quiet", "uv")
        return set_up(python, "-m", "uv", *by_uv)


def install(extra):
    stamp = ENVIRONMENT / f"installed-{extra or 'base'}"
    inputs = (".python-version", "pyproject.toml", "hatch_build.py")
    wanted = b"".join((ROOT / name).read_bytes() for name in inputs)
    if not (is_wanted(PYTHON) and list(ENVIRONMENT.glob("*/pip*"))):
        make_environment()
    if stamp.exists() and stamp.read_bytes() == wanted and (ROOT / "src/miena/bundled").exists():
        return
    print(f"Installing miena into {ENVIRONMENT}. This is needed once.", file=sys.stderr)
    set_up(PYTHON, "-m", "pip", "install", "--quiet", "--editable", f".[{extra}]" if extra else ".")
    stamp.write_bytes(wanted)


def main(command="--help", *arguments):
    if command == "test":
        install("dev" if "--lab" in arguments else "test")
        arguments = [each for each in arguments if each != "--lab"]
        process = subprocess.Popen([PYTHON, "-m", "pytest", *arguments], cwd=ROOT)
    else:
        install("lab" if command in LAB_COMMANDS else None)
        process = subprocess.Popen([PYTHON, "-m", "miena", command, *arguments])
    while True:
        try:
            return process.wait()
        except KeyboardInterrupt:
            continue  # The child got it too, and is saving what it has.


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
