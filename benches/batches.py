"""Record batches and the records of Kafka's own topics, built byte by byte for the benchmarks."""

import struct
import zlib

TIME = 1_700_000_000_000
GZIP, TRANSACTIONAL, CONTROL = 0x01, 0x10, 0x20


def table_entry(value: int) -> int:
    for _ in range(8):
        value = value >> 1 ^ 0x82F63B78 * (value & 1)
    return value


TABLE = [table_entry(byte) for byte in range(256)]


def crc32c(data: bytes) -> int:
    crc = 0xFFFFFFFF
    for byte in data:
        crc = crc >> 8 ^ TABLE[(crc ^ byte) & 255]
    return crc ^ 0xFFFFFFFF


def varint(number: int) -> bytes:
    rest, out = number << 1 ^ number >> 63, bytearray()
    while rest > 127:
        out.append(rest & 127 | 128)
        rest >>= 7
    return bytes([*out, rest])


def sized(data: bytes | None) -> bytes:
    return varint(-1) if data is None else varint(len(data)) + data


def record(key: bytes | None = None, value: bytes | None = b"v", empty_headers: int = 0) -> bytes:
    return sized(b"\0\0\0" + sized(key) + sized(value) + varint(empty_headers) + b"\0\1" * empty_headers)


def batch(offset: int, body: bytes, attributes: int = 0, producer: int = -1, epoch: int = 0, sequence: int = 0) -> bytes:
    """A batch of one record."""
    producer_state = (-1, -1) if producer < 0 else (0, -1 if attributes & CONTROL else sequence)
    covered = struct.pack(">hiqqqhii", attributes, 0, TIME + offset, TIME + offset, producer, *producer_state, 1)
    covered += zlib.compress(body, wbits=31) if attributes & GZIP else body
    return struct.pack(">qiibI", offset, len(covered) + 9, epoch, 2, crc32c(covered)) + covered


def marker(offset: int, producer: int, commits: bool) -> bytes:
    return batch(offset, record(struct.pack(">hh", 0, commits), bytes(6)), TRANSACTIONAL | CONTROL, producer)


def string(text: str) -> bytes:
    return struct.pack(">h", len(text)) + text.encode()


def ongoing_transaction(producer: int, topic: str) -> bytes:
    value = struct.pack(">hqhibi", 0, producer, 0, 60_000, 1, 1) + string(topic) + struct.pack(">iiqq", 1, 0, TIME, TIME)
    return record(b"\0\0" + string(f"id-{producer}"), value)


def offset_commit(group: str, topic: str, offset: int) -> bytes:
    key = b"\0\1" + string(group) + string(topic) + bytes(4)
    return record(key, struct.pack(">hqi", 3, offset, 0) + string("") + struct.pack(">q", TIME))


def topic_record(name: str, topic_id: bytes) -> bytes:
    return record(None, bytes([1, 2, 0, len(name) + 1]) + name.encode() + topic_id + b"\0")


def partition_record(topic_id: bytes, partition: int) -> bytes:
    """Node 1 is its only replica."""
    nodes = b"\2\0\0\0\1" * 2 + b"\1\1"
    return record(None, b"\1\3\0" + struct.pack(">i", partition) + topic_id + nodes + struct.pack(">iiib", 1, 0, 0, 0))
