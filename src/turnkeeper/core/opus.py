"""Reads the length of an Ogg Opus recording, which the platforms want to be told."""

import struct

_PAGE = struct.Struct("<4s2xq12xB")  # its mark, the samples up to its end, and the number of its segments
_HEAD = struct.Struct("<8s2xH")  # its mark, and the samples to skip at the start
_SAMPLES_A_SECOND = 48_000


def seconds(data: bytes) -> float | None:
    """Returns how long the recording is, or None if it is not Ogg Opus."""
    at = samples = skipped = 0
    while data.startswith(b"OggS", at) and at + _PAGE.size <= len(data):
        _, position, segments = _PAGE.unpack_from(data, at)
        body = at + _PAGE.size + segments
        if at == 0:
            if not data.startswith(b"OpusHead", body) or body + _HEAD.size > len(data):
                return None
            _, skipped = _HEAD.unpack_from(data, body)
        samples = max(samples, position)
        at = body + sum(data[body - segments : body])
    return (samples - skipped) / _SAMPLES_A_SECOND if samples > skipped else None
