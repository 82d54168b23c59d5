"""Reads input past every limit, under a cap on memory, and prints what became of each case."""

import gzip
import json
import resource
import sys
from collections import Counter
from pathlib import Path

import psutil

from nextfix.errors import NextfixError
from nextfix.sources.limits import MAX_RECORD_BYTES
from tests.sources.samples import Fix, as_json, decode, gtfs, labels, native, read

HEADROOM_BYTES = 2**30
CPU_SECONDS = 60
FULL = MAX_RECORD_BYTES - 100
HEADER = b"vehicle,time,lat,lon\n"
ROW = b"cab,1772352000,39.9,116.4\n"


def with_member(text):
    return as_json(native())[:-1] + b',"extra":' + text + b"}"


RECORDS = {
    "at the size limit": ("json", lambda: with_member(b'"%s"' % (b"x" * (FULL - 100)))),
    "past the size limit": ("json", lambda: with_member(b'"%s"' % (b"x" * 16 * FULL))),
    "nested 200 deep": ("json", lambda: with_member(b"[" * 200 + b"]" * 200)),
    "nested too deep": ("json", lambda: with_member(b"[" * 1_000_000 + b"]" * 1_000_000)),
    "nested too deep after NaN": ("json", lambda: with_member(b"[NaN," + b"[" * FULL)[:FULL]),
    "msgpack nested too deep": ("msgpack", lambda: b"\x81\xa1x" + b"\x91" * FULL),
    "msgpack that claims 4G items": ("msgpack", lambda: b"\xdd\xff\xff\xff\xff"),
    "msgpack lists that each claim 4M": ("msgpack", lambda: b"\xdd\x00\x3f\x00\x00" * (FULL // 5)),
    "the same in a field": (
        "msgpack",
        lambda: (b"\x81\xa3lat" + b"\xdd\x00\x3f\x00\x00" * 500).ljust(FULL, b"\0"),
    ),
    "a million empty pings": ("json", lambda: b"[" + b"{}," * (FULL // 3) + b"{}]"),
    "a million empty entities": (
        "gtfs-rt",
        lambda: gtfs([]).SerializeToString() + b"\x12\0" * (FULL // 2),
    ),
    "an id at the limit": ("json", lambda: as_json(native(Fix("é" * 256)))),
    "an id past the limit": ("json", lambda: as_json(native(Fix("é" * 257)))),
    "a huge id": ("json", lambda: as_json(native(Fix("x" * (FULL - 100))))),
    "a huge time": ("json", lambda: as_json(native(time="1," * (FULL // 3)))),
    "a huge number": ("json", lambda: b'{"lat":' + b"9" * FULL + b"}"),
}
LAUGHS = b"".join(b'<!ENTITY e%d "%s">' % (n + 1, b"&e%d;" % n * 10) for n in range(10))
FILES = {
    "endless line.csv.gz": lambda: (
        gzip.compress(HEADER + ROW) + gzip.compress(b"x" * 2**24) * 8 + gzip.compress(b"\n" + ROW)
    ),
    "a line of commas.csv": lambda: HEADER + ROW + b"," * FULL + b"1\n" + ROW,
    "open quotes.csv": lambda: HEADER + b'a","b\n' * 50_000 + ROW,
    "laughs.gpx": lambda: b'<!DOCTYPE gpx [<!ENTITY e0 "ha ha">%s]><gpx>&e10;</gpx>' % LAUGHS,
    "deep.gpx": lambda: b"<gpx>" * 1_000_000,
    "deep.json": lambda: b"[\n" * 1_000_000,
}


def outcomes(folder):
    for name, (format, make) in RECORDS.items():
        yield name, Counter(labels(decode(make(), format=format)))
    for name, make in FILES.items():
        (folder / name).write_bytes(make())
        try:
            yield name, Counter(labels(read(folder / name)))
        except NextfixError as error:
            yield name, str(error)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    (folder / "warm.csv").write_bytes(HEADER + ROW)
    read(folder / "warm.csv")  # so that threads and their arenas exist before the cap is set
    decode(native())
    cap = psutil.Process().memory_info().vms + HEADROOM_BYTES
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    print(json.dumps(dict(outcomes(folder))))
