"""Faces wait to be read together, which changes no result and loses no frame."""

import weakref
from contextlib import closing

import numpy as np
import pytest

from miena.media.frames import Frame
from miena.media.picture import Picture
from miena.media.video import Video
from miena.observe.video import Observer, observe


@pytest.mark.parametrize("parallel", [False, True])
def test_a_file_gives_the_rows_of_one_frame_at_a_time(analyzer, clip, parallel):
    observer = Observer(analyzer.reader)
    with Video(clip) as first, Video(clip) as second:
        singly = [observer.read([observer.track(frame)]) for frame in first]
        together = list(observe(second, analyzer.reader, parallel))

    assert len(together) < len(singly)
    expected, got = (np.concatenate([c.faces for c in each]) for each in (singly, together))
    assert got.tobytes() == expected.tobytes()


@pytest.mark.parametrize("fault", [OSError, KeyboardInterrupt])
def test_what_was_tracked_before_a_fault_is_read(analyzer, rest, fault):
    def frames():
        yield from (Frame(number, number / 30, Picture(rest)) for number in range(112))
        raise fault

    numbers = []
    with pytest.raises(fault), closing(observe(frames(), analyzer.reader)) as chunks:
        for chunk in chunks:
            numbers += chunk.faces["frame"].tolist()
    assert numbers == list(range(112))


def test_a_face_that_waits_keeps_no_picture(analyzer, rest):
    observer, picture = Observer(analyzer.reader), Picture(rest)
    tracked, kept = observer.track(Frame(0, 0, picture)), weakref.ref(picture)
    del picture

    assert kept() is None
    assert len(observer.read([tracked]).faces) == 1
