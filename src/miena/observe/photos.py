"""Observes photos, each by itself."""

from collections.abc import Sequence

import numpy as np

from miena.evidence.observations import Rows
from miena.expression.reader import Reader
from miena.faces.find import Finder
from miena.faces.mesh import compute_mouth_width
from miena.faces.track import CROP_PX
from miena.media.picture import Picture
from miena.observe.rows import Sighting, face_rows, sighting
from miena.observe.sides import beyond, read_sides

_FLAT = 4  # Grey levels. A crop of one shade is no face.


def sightings_in(picture: Picture, number: int, cropped: bool, reader: Reader) -> list[Sighting]:
    """Every face, from the largest."""
    if cropped:
        crop = picture.grey(picture.as_crop, CROP_PX)
        return [sighting(number, 1, picture, None, crop, reader)] if np.ptp(crop) >= _FLAT else []
    samples = []
    for track, face in enumerate(Finder().in_photo(picture), 1):
        crop = picture.grey(face.placement.crop, CROP_PX)
        mouth_width = compute_mouth_width(face.points)
        samples.append(sighting(number, track, picture, face.placement, crop, reader, mouth_width))
    return samples


def observe_stills(sightings: Sequence[Sighting], reader: Reader) -> Rows:
    cuts = [each.cut for each in sightings]
    logits = reader(cuts)
    gains = reader.second_opinion(cuts, logits)
    sides = np.zeros((len(cuts), 2, reader.width), np.float32)
    frontal = [place for place, each in enumerate(sightings) if each.is_frontal]
    halves = read_sides(reader, [cuts[place] for place in frontal], logits[frontal])
    sides[frontal] = beyond(halves, gains[frontal])
    return face_rows(sightings, logits + gains, sides, reader.second is not None)
