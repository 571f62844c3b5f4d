"""The table behind `frames.csv`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from miena.assess.pain_level import PAIN_LEVELS
from miena.assess.states import SCALE, UNREAD, shown_index
from miena.assess.symmetry import MOVEMENTS, side_strengths
from miena.evidence.observations import PROBLEMS, Observations, Rows
from miena.expression.labels import SIDES, STATES, UNITS
from miena.tables.write import as_cell, write_lines

type Row = dict[str, Any]

_AT_ONCE = 2048  # Rows.
_STATES = (*STATES, None)


class Frames(Sequence[Row]):
    """One dictionary per row of `frames.csv`, with None for an empty cell."""

    def __init__(self, observations: Observations, judged: Rows) -> None:
        self.observations, self.judged = observations, judged
        self.columns = (
            *("source", "frame", "time_s", "person", "box_x", "box_y", "box_w", "box_h"),
            "expression",
            *(f"p_{label}" for label in observations.recording.model.expressions),
            *UNITS,
            *("state", "pain_index", "frame_state", "eyes_closed", "problem"),
            *("yaw_deg", "pitch_deg", "read_from", "second_opinion"),
            *(f"{movement}_{side}" for movement in MOVEMENTS for side in SIDES),
            "pain_level",
        )
        numbers, faces = observations.frames["number"], observations.faces
        empty = np.flatnonzero(~np.isin(numbers, faces["frame"]))
        frames = np.append(numbers.searchsorted(faces["frame"]), empty)
        order = np.lexsort((np.append(judged["person"], 0 * empty), frames))
        self._frames = frames[order]
        self.faces = np.where(order < len(faces), order, -1)  # Each row's place in `judged`.

    def __len__(self) -> int:
        return len(self.faces)

    def __iter__(self) -> Iterator[Row]:
        for start in range(0, len(self), _AT_ONCE):
            yield from self[start : start + _AT_ONCE]

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> list[Row]: ...
    def __getitem__(self, index: int | slice) -> Row | list[Row]:
        if not isinstance(index, slice):
            place = range(len(self))[index]
            return self[place : place + 1][0]
        return [dict(zip(self.columns, row, strict=True)) for row in self._cells(index, False)]

    def __repr__(self) -> str:
        return f"<Frames: {len(self)} rows of {len(self.columns)} columns>"

    def write(self, path: Path) -> None:
        parts = (slice(start, start + _AT_ONCE) for start in range(0, len(self), _AT_ONCE))
        write_lines(path, self.columns, (row for part in parts for row in self._cells(part, True)))

    def _cells(self, part: slice, as_text: bool) -> list[list[Any]]:
        """Each distinct value is converted once, which is most of the speed."""

        def cells(values: NDArray[Any], meaning: Any = lambda value: value) -> NDArray[np.object_]:
            distinct, places = np.unique(values, return_inverse=True)
            meant = map(meaning, distinct.tolist())
            return np.array(list(map(as_cell, meant) if as_text else meant), object)[places]

        recording, frames = (
            self.observations.recording,
            self.observations.frames[self._frames[part]],
        )
        seen = self.faces[part] >= 0
        faces, judged = (
            rows[self.faces[part][seen]] for rows in (self.observations.faces, self.judged)
        )
        read = judged["state"] != UNREAD
        table = np.full((len(frames), len(self.columns)), "" if as_text else None, object)
        if recording.kind == "photos":
            table[:, 0] = cells(frames["number"], recording.photos.__getitem__)
        else:
            table[:, :1] = cells(np.zeros(1), lambda _: recording.source)
        table[:, 1] = cells(frames["number"] * (recording.kind == "video"))
        table[:, 2] = cells(frames["time_s"].round(4))
        angles = np.column_stack([faces["yaw_deg"], faces["pitch_deg"]]).astype(float).round()
        sides = (100 * side_strengths(faces)).round()
        sides[~read] = np.nan
        table[seen, 3:] = np.column_stack(
            [
                cells(judged["person"]),
                cells(faces["box"]),
                cells(judged["expression"], recording.model.expressions.__getitem__),
                cells(np.hstack([judged["probabilities"], judged["units"]]), lambda n: n / SCALE),
                cells(judged["state"], _STATES.__getitem__),
                cells(np.where(read, shown_index(judged), -1), lambda n: None if n < 0 else n),
                cells(judged["frame_state"], _STATES.__getitem__),
                cells(np.where(read, judged["eyes_closed"], -1), (0, 1, None).__getitem__),
                cells(judged["problem"], PROBLEMS.__getitem__),
                cells(angles, lambda deg: None if np.isnan(deg) else int(deg)),
                cells(judged["left_out"], (*SIDES[::-1], None).__getitem__),
                cells(faces["second_opinion"], int),
                cells(
                    sides.reshape(-1, 2 * len(MOVEMENTS)),
                    lambda n: None if np.isnan(n) else n / 100,
                ),
                cells(judged["pain_level"], (*PAIN_LEVELS, None).__getitem__),
            ]
        )
        return table.tolist()
