"""ELAN's annotation files: ratings in, and episodes out."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from mimetypes import guess_file_type
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from pympi import Eaf

from miena.errors import DataError
from miena.lab.validation.ratings import Mark, Marked, Meaning, label_in, rating_in

OWN_TIERS = "miena "  # They begin so, and are never read back as ratings.
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff]")


class _Tier(NamedTuple):
    name: str
    participant: str
    annotations: list[tuple[float, float, str]]


def read_ratings(paths: Sequence[Path], pain_labels: Collection[str]) -> list[Marked]:
    """Where tiers are named for pain, they hold ratings and no other tier is read.

    Otherwise each annotation names a behaviour.
    """

    def meaning_of(tier: _Tier) -> Meaning:
        whole = label_in(tier.name, pain_labels)
        named = "pain" in re.findall(r"[^\W\d_]+", tier.name.casefold())
        return Meaning("pain") if whole.kind == "other" and named else whole

    files = {path: _read(path) for path in paths}
    by_tier = any(meaning_of(t).kind == "pain" for _, tiers in files.values() for t in tiers)
    marked = []
    for path, (recording, tiers) in files.items():
        marks = []
        for tier in tiers:
            if (usual := meaning_of(tier)).kind == "other" and by_tier:
                continue
            for start_s, end_s, text in tier.annotations:
                place = f"{start_s:g} s on the tier {tier.name} of {path}"
                meaning = label_in(text, pain_labels)
                if by_tier and (not text or usual.kind == "no pain"):
                    meaning = usual
                elif by_tier and (meaning := rating_in(text) or meaning).kind == "other":
                    raise DataError(
                        f"Cannot use {text!r} at {place}. Write a number from 0, or none, mild, "
                        "moderate or severe. If it means pain, give it with --label."
                    )
                marks.append(Mark(start_s, end_s, meaning, place, text, tier.participant))
        marked.append(Marked(path, recording, marks))
    return marked


def _read(path: Path) -> tuple[str, list[_Tier]]:
    """The recording that the file links, or else its own name, and its tiers."""
    try:
        eaf = Eaf(str(path), suppress_version_warning=True)
        linked = sorted(eaf.media_descriptors, key=lambda m: "video" not in m["MIME_TYPE"])
        media: dict[str, Any] = linked[0] if linked else {}
        origin_ms = int(media.get("TIME_ORIGIN", 0))
        tiers = [
            _Tier(
                name,
                eaf.get_parameters_for_tier(name).get("PARTICIPANT", "").strip(),
                [
                    ((start + origin_ms) / 1000, (end + origin_ms) / 1000, (text or "").strip())
                    for start, end, text, *_ in eaf.get_annotation_data_for_tier(name)
                    if start is not None and end is not None  # Else a part of another one.
                ],
            )
            for name in eaf.get_tier_names()
            if not name.startswith(OWN_TIERS)
        ]
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except Exception as error:  # pympi raises nothing narrower.
        raise DataError(f"Cannot read {path}: it is not ELAN's. Save it again there.") from error
    is_video = media and "audio" not in media["MIME_TYPE"]
    url = unquote(media.get("MEDIA_URL", "")).removeprefix("file:") if is_video else ""
    return url or path.stem, tiers


def write_tiers(
    path: Path, video: Path | None, tiers: Mapping[str, Iterable[tuple[float, float, str]]]
) -> None:
    eaf = Eaf(author="miena")
    eaf.remove_tier("default")
    if video:
        kind = guess_file_type(video)[0] or "video/*"
        eaf.add_linked_file(video.absolute().as_uri(), mimetype=kind)
    for name, annotations in tiers.items():
        eaf.add_tier(tier := OWN_TIERS + name)
        for start_s, end_s, text in annotations:
            start_ms, end_ms = round(start_s * 1000), round(end_s * 1000)
            if max(0, start_ms) < end_ms:
                eaf.add_annotation(tier, max(0, start_ms), end_ms, _NOT_XML.sub("", text))
    eaf.to_file(str(path))
