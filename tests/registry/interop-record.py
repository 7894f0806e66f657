"""Checks both forms of the sample Record with cbor2, and writes the same value in cbor2's own ways.

Usage: interop-record.py FOLDER. It reads FOLDER/positional and FOLDER/named, and writes
FOLDER/theirs-0 and so on.
"""

import datetime
import pathlib
import struct
import sys

try:
    import cbor2
except ImportError:
    print("python3-cbor2 is not installed")
    sys.exit(77)

TAGS = {"h": 77, "q": 79, "d": 86}


def typed(code, values):
    return cbor2.CBORTag(TAGS[code], struct.pack(f"<{len(values)}{code}", *values))


def plain(_code, values):
    return values


def named(**members):
    return members


def capitalized(**members):
    return {"unknown": [{"a": 1}], **{key.capitalize(): members[key] for key in reversed(members)}}


def positional(**members):
    return list(members.values())


def get(value, name, index):
    return value[index] if isinstance(value, list) else value[name]


def sample(make, array, edges, start):
    zone = datetime.timezone(datetime.timedelta(minutes=90))
    return make(
        letter=0xE9, tiny=-128, octet=255, brief=-300, port=65535, count=7, mask=2**31,
        offset=-70000, length=2**32 - 1, total=-(2**63), hash=2**64 - 1, size=24, delta=-1,
        created=1700000000, stamp=2**40, flag=True, enabled=True, colour=1, ratio=1.5, weight=0.1,
        name="name", tags=["a", "b"], code="code", limits=array("q", [-2, 3]),
        matrix=[array("d", [1, 2, 3]), array("d", [4, 5, 6])], aliases=["x", "yz"], bytes=b"\0\1",
        text=b"a\0b", when=datetime.datetime(2000, 1, 1, 0, 0, 1, 500000, zone),
        failure=["g-file-error-quark", 1, "a folder"],
        cube=[[array("h", [1, 2])], [array("h", [3, -4])]], blob=b"blob",
        pairs=[None, make(key="key", value=5)], names=["first", None],
        history=[make(key="old", value=-1)], samples=array("d", [0.5, 2]), edges=edges, start=start,
    )


def check(make, ours):
    edges = get(ours, "edges", -2)
    one, two = get(edges[0], "from", 0), get(edges[0], "to", 1)
    assert one == make(id=1, label="one", left=two, right=two)
    assert two == make(id=2, label=None, left=one, right=None)
    assert get(one, "left", 2) is get(one, "right", 3) is get(ours, "start", -1) is two
    assert get(two, "left", 2) is one
    assert ours == sample(make, typed, edges, two), ours


def write(make):
    one, two = make(id=1, label="one", left=0, right=0), make(id=2, label=None, left=0, right=None)
    left, right = {positional: (2, 3), named: ("left", "right"), capitalized: ("Left", "Right")}[make]
    one[left] = one[right] = two
    two[left] = one
    value = sample(make, plain, [make(**{"from": one, "to": two})], two)
    return cbor2.dumps(value, value_sharing=True)


folder = pathlib.Path(sys.argv[1])
check(positional, cbor2.loads((folder / "positional").read_bytes()))
check(named, cbor2.loads((folder / "named").read_bytes()))
for number, form in enumerate([positional, named, capitalized]):
    (folder / f"theirs-{number}").write_bytes(write(form))
