"""Writes the input of `kdump write` for the same events as Avro and as Protobuf, and for their _schemas topic."""
import base64
import json
import random
import struct
import uuid
from collections.abc import Callable
from pathlib import Path

Event = dict[str, str | int | float | bool]
FIELDS = {"session": "string", "account": "long", "action": "string", "took_ms": "int", "page": "string",
          "country": "string", "agent": "string", "referrer": "string", "amount": "double", "at": "long", "beta": "boolean"}
AVRO = json.dumps({"type": "record", "name": "Event", "fields": [{"name": n, "type": t} for n, t in FIELDS.items()]})
PROTO_TYPES = {"string": "string", "long": "int64", "int": "int32", "double": "double", "boolean": "bool"}
PROTO = 'syntax = "proto3"; message Event { ' + "".join(
    f"{PROTO_TYPES[kind]} {name} = {number}; " for number, (name, kind) in enumerate(FIELDS.items(), 1)) + "}"
AGENTS = ["mobile-app/4.2 (Android 14; Pixel 8) okhttp/4.12", "Mozilla/5.0 (X11; Linux x86_64) Firefox/128.0"]


def varint(number: int) -> bytes:
    out = bytearray()
    while number > 127:
        out.append(number & 127 | 128)
        number >>= 7
    out.append(number)
    return bytes(out)


def avro(event: Event) -> bytes:
    out = b"\0\0\0\0\1"
    for value in event.values():
        if isinstance(value, str):
            out += varint(2 * len(value)) + value.encode()
        elif isinstance(value, float):
            out += struct.pack("<d", value)
        else:
            out += varint(value if isinstance(value, bool) else 2 * value)
    return out


def protobuf(event: Event) -> bytes:
    out = b"\0\0\0\0\2\0"
    for number, value in enumerate(event.values(), 1):
        if isinstance(value, str):
            out += varint(number << 3 | 2) + varint(len(value)) + value.encode()
        elif isinstance(value, float):
            out += varint(number << 3 | 1) + struct.pack("<d", value)
        elif value:
            out += varint(number << 3) + varint(value)
    return out


def write_events(path: Path, encode: Callable[[Event], bytes], records: int, first_time: int) -> None:
    """Values of about 190 bytes, with keys."""
    rnd = random.Random(1)
    with open(path, "w") as out:
        for number in range(records):
            event: Event = {
                "session": str(uuid.UUID(int=rnd.getrandbits(128))), "account": rnd.randrange(10**6),
                "action": rnd.choice(["view", "search", "add_to_cart", "checkout"]), "took_ms": rnd.randrange(3000),
                "page": f"/catalog/item/{rnd.randrange(5000)}", "country": rnd.choice(["DE", "FR", "US"]),
                "agent": rnd.choice(AGENTS), "referrer": f"https://shop.example/search?query={rnd.randrange(10**5)}&page=1",
                "amount": rnd.randrange(10**5) / 100, "at": first_time + number, "beta": rnd.random() < 0.1}
            value = {"base64": base64.b64encode(encode(event)).decode()}
            print(json.dumps({"timestamp": first_time + number, "key": f"user-{rnd.randrange(10**5)}", "value": value}), file=out)


def write_schemas(data: Path) -> None:
    with open(data / "schemas.jsonl", "w") as out:
        for number, (topic, suffix, text) in enumerate([("avro", "avsc", AVRO), ("protobuf", "proto", PROTO)], 1):
            (data / f"event.{suffix}").write_text(text)
            named = {"subject": f"{topic}-value", "version": 1}
            value = {**named, "id": number, "schemaType": topic.upper(), "schema": text, "deleted": False}
            print(json.dumps({"key": json.dumps({"keytype": "SCHEMA", **named, "magic": 1}), "value": json.dumps(value)}), file=out)
