"""Detects a truncated file from its container structure, for formats that state no duration."""

import os
from typing import BinaryIO

_MATROSKA_PARENT_IDS = (0x18538067, 0x1F43B675)  # Segment and Cluster.
_TRANSPORT_PACKET_BYTES = (188, 192, 204)  # Plain, M2TS, and with error correction.


def is_truncated(file: BinaryIO, format_name: str) -> bool:
    """Return whether `file` ends inside an element. `format_name` is FFmpeg's demuxer name."""
    size_bytes = file.seek(0, os.SEEK_END)
    if format_name == "mpegts":
        return all(size_bytes % packet_bytes for packet_bytes in _TRANSPORT_PACKET_BYTES)
    return format_name.startswith("matroska") and _has_incomplete_element(file, size_bytes)


def _has_incomplete_element(file: BinaryIO, size_bytes: int) -> bool:
    """Walk the EBML elements (RFC 8794). A live muxer leaves the sizes of parents unknown."""
    file.seek(0)
    while file.tell() < size_bytes:
        element_id, _ = _read_variable_integer(file)
        encoded_size, marker = _read_variable_integer(file)
        if not (element_id and encoded_size):
            return True
        content_bytes = encoded_size - marker
        is_size_unknown = content_bytes == marker - 1
        if is_size_unknown and element_id in _MATROSKA_PARENT_IDS:
            continue
        if file.tell() + content_bytes > size_bytes:
            return True
        file.seek(content_bytes, os.SEEK_CUR)
    return False


def _read_variable_integer(file: BinaryIO) -> tuple[int, int]:
    """Return the encoded value and the value of its length marker, or zeros if it is invalid."""
    first_byte = file.read(1)
    length = 9 - int.from_bytes(first_byte).bit_length()
    encoded = first_byte + file.read(length - 1)
    if length > 8 or len(encoded) < length:
        return 0, 0
    return int.from_bytes(encoded), 1 << 7 * length
