"""Lets what somebody corrected outlive another analysis of the same recording."""

import hashlib
from collections.abc import Collection, Mapping

from miena.evidence.annotations import Annotations

# Fields that only make sense together, by the first one's name. Any other stands alone.
_TOGETHER = {
    "tracks": "people",
    "resting_face": "rest",
    "earlier_resting_faces": "rest",
    "dismissed_tracks": "dismissed",
    **dict.fromkeys(("exercise_table", "offset_s", "table_warnings"), "exercises"),
}
_ONLY_ABOUT_THE_TABLE = {"exercise_table", "offset_s", "table_warnings"}

type Digests = Mapping[str, str]


def stated(said: Annotations) -> dict[str, str]:
    """A digest for each topic on which something is said."""
    digests: dict[str, str] = {}
    for field, value in said.model_dump(mode="json", exclude_defaults=True).items():
        if field not in _ONLY_ABOUT_THE_TABLE:
            topic = _TOGETHER.get(field, field)
            content = ascii((digests.get(topic), field, value)).encode()
            digests[topic] = hashlib.sha256(content).hexdigest()[:12]
    return digests


def differing(said: Annotations, digests: Digests) -> set[str]:
    now = stated(said)
    return {topic for topic in {*now, *digests} if now.get(topic) != digests.get(topic)}


def restated(said: Annotations, digests: Digests) -> set[str]:
    """The topics on which this run says something that the run with these digests did not."""
    return differing(said, digests) & stated(said).keys()


def taking(said: Annotations, other: Annotations, topics: Collection[str]) -> Annotations:
    """`said`, with what `other` says on these topics."""
    return said.changed(
        **{field: value for field, value in other if _TOGETHER.get(field, field) in topics}
    )
