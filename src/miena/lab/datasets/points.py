"""Eye and mouth positions on face crops, which augmentation draws on.

They are kept in a file, so a run folder copied to a server trains without the face networks.
"""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray


def key_points(pixels: NDArray[np.uint8], cache: Path) -> NDArray[np.float32]:
    """(N, 4, 2): eye centres, then mouth corners, as fractions of the side. NaN without a face."""
    if not cache.exists():
        from miena.faces.mesh import Mesh

        mesh = Mesh()
        np.save(cache, np.array([mesh.key_points_of_crop(crop) for crop in pixels], np.float32))
    return np.load(cache)
