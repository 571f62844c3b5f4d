import numpy as np
import pytest
from PIL import Image


class NeedsTorch(pytest.Module):
    def collect(self):
        torch = pytest.importorskip("torch", reason="needs PyTorch: python3 run.py test --lab")
        torch.set_num_threads(1)
        return super().collect()


def pytest_pycollect_makemodule(module_path, parent):
    """A skip in this file itself would crash `pytest tests/lab`."""
    return NeedsTorch.from_parent(parent, path=module_path)


@pytest.fixture
def put():
    """Write a striped picture: its direction is its class, 0 or 1."""
    random = np.random.default_rng(0)

    def write(path, kind=0):
        path.parent.mkdir(parents=True, exist_ok=True)
        stripes = 128 + 60 * np.sin(np.indices((48, 48))[kind] / 2 + random.uniform(0, 6))
        Image.fromarray((stripes + random.normal(0, 8, (48, 48))).astype(np.uint8)).save(path)
        return path

    return write


@pytest.fixture
def stripes(tmp_path, put):
    for kind, name in enumerate(("Level stripes", "upright")):
        for number in range(12):
            put(tmp_path / f"stripes/{name}/{number}.png", kind)
    return tmp_path / "stripes"
