"""Fills a Prometheus with history through its remote-write receiver, which is far quicker than a backfill.

The few protobuf and Snappy fields that this takes are written out, to spare two dependencies.
"""

import struct
from collections.abc import Iterable, Mapping

import requests


def _varint(number: int) -> bytes:
    digits = bytearray()
    while number > 0x7F:
        digits.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*digits, number])


def _field(number: int, content: bytes) -> bytes:
    return bytes([number << 3 | 2]) + _varint(len(content)) + content


def encoded_labels(labels: Mapping[str, str]) -> bytes:
    """A series' name and labels, for `send`."""
    return b"".join(
        _field(1, _field(1, name.encode()) + _field(2, value.encode()))
        for name, value in sorted(labels.items())
    )


def encoded_samples(samples: Iterable[tuple[int, float]]) -> bytes:
    """Seconds and values, for `send`. Many series can share the result."""
    return b"".join(
        _field(2, b"\x09" + struct.pack("<d", value) + b"\x10" + _varint(second * 1000))
        for second, value in samples
    )


def send(http: requests.Session, address: str, series: Iterable[tuple[bytes, bytes]]) -> None:
    """Writes each pair of labels and samples."""
    message = b"".join([_field(1, labels + samples) for labels, samples in series])
    one_literal = _varint(len(message)) + b"\xfc" + struct.pack("<I", len(message) - 1) + message
    headers = {"Content-Encoding": "snappy", "Content-Type": "application/x-protobuf"}
    http.post(f"{address}/api/v1/write", one_literal, headers=headers, timeout=300).raise_for_status()
