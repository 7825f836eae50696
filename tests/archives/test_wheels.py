import hashlib
import io
import zipfile

import pytest

from ledger.contents.read import read_contents
from tests.support.archives import record_bytes, wheel_bytes, wheel_files, zip_bytes

NAME = "demo-1.0-py3-none-any.whl"
RECORD = "demo-1.0.dist-info/RECORD"
CODE = b"print('hello')\n"


def files(extra=None, algorithm="sha256"):
    return wheel_files(
        "demo", "1.0", files={"demo/a.py": CODE} | (extra or {}), algorithm=algorithm
    )


def without(path):
    return {name: data for name, data in files().items() if name != path}


def with_record(edit):
    return files() | {RECORD: edit(files()[RECORD])}


def with_first_row(row):
    return with_record(lambda text: row + b"\n" + text.partition(b"\n")[2])


def problems(members, name=NAME):
    data = members if isinstance(members, bytes) else zip_bytes(members)
    return read_contents(io.BytesIO(data), name).problems


ROW = files()[RECORD].partition(b"\n")[0]
LEGITIMATE = {
    "plain": files(),
    "folders": {"demo/": b"", "demo-1.0.dist-info/": b""} | files(),
    "folders in RECORD": with_record(lambda text: b"demo/,,\n" + text),
    "backslashes in RECORD": with_first_row(ROW.replace(b"/", b"\\")),
    "backslashes in the zip": {path.replace("/", "\\"): data for path, data in files().items()},
    "quoted commas": files({'demo/a,"b".txt': b"x"}),
    "unquoted commas": {
        path: data.replace(b'"', b"") for path, data in files({"a,b": b"x"}).items()
    },
    "signatures": files() | {f"{RECORD}.jws": b"{}", f"{RECORD}.p7s": b"x"},
    "vendored": files({"demo/_vendor/six-1.dist-info/RECORD": b"six.py,sha256=x,1\n"}),
    "vendored at the top": files({"a-1.dist-info/RECORD": b"x", "demo-0.9.dist-info/RECORD": b""}),
    "sha384": files(algorithm="sha384"),
    "sha512": files(algorithm="sha512"),
    "CRLF, BOM and blank lines": with_record(
        lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n\r\n")
    ),
    "padded digest": with_first_row(ROW.replace(b",15", b"=,15")),
    "hex digest": with_first_row(
        b"demo/a.py,sha256=%b,15" % hashlib.sha256(CODE).hexdigest().encode()
    ),
    "no size": with_first_row(ROW.removesuffix(b"15")),
    "repeated row": with_first_row(ROW + b"\n" + ROW),
    "empty and non-ASCII": files({"demo/é 字.txt": b""}),
}
DAMAGED = {
    "demo/a.py differs from RECORD: its sha256": files() | {"demo/a.py": CODE.upper()},
    "demo/a.py differs from RECORD: its sha512": files(algorithm="sha512") | {"demo/a.py": b"x"},
    "demo/a.py differs from RECORD: it has 15 bytes, not 150": with_first_row(ROW + b"0"),
    "extra.pth is not listed": files() | {"extra.pth": b"import os"},
    "demo/RECORD.jws is not listed": files() | {"demo/RECORD.jws": b""},
    "demo/x.dist-info/RECORD is not listed": files() | {"demo/x.dist-info/RECORD": b""},
    "demo/a.py is listed in RECORD but absent": without("demo/a.py"),
    "demo/a.py is a duplicate": [*files().items(), ("demo\\a.py", CODE)],
    "demo/a.py has no hash": with_first_row(b"demo/a.py,,"),
    "demo/a.py has a weak or unknown hash in RECORD: md5": with_first_row(
        record_bytes({"demo/a.py": CODE}, RECORD, "md5").strip()
    ),
    "demo/a.py has a weak or unknown hash in RECORD: sha1": with_first_row(
        record_bytes({"demo/a.py": CODE}, RECORD, "sha1").strip()
    ),
    "demo/a.py has two different lines": with_first_row(ROW + b"\ndemo/a.py,sha256=x,1"),
    "../up.py is a path that escapes": files({"../up.py": b""}),
    "/etc/x is a path that escapes": files({"/etc/x": b""}),
    "C:/x is a path that escapes": files({"C:\\x": b""}),
    "a/../../x is a path that escapes": files({"a\\..\\..\\x": b""}),
    r"a\x00b has a NUL": files({"a\0b": b""}),
    "hidden is a folder, yet holds data": files() | {"hidden/": b"x"},
    f"{RECORD} is absent": without(RECORD),
    f"line 1 of {RECORD} is not": with_record(lambda text: b"nonsense\n" + text),
    f"{RECORD} is not valid CSV": with_record(lambda text: b"x" * 200_000),
    "the wheel has no .dist-info": {"demo/a.py": CODE},
    "the wheel has several .dist-info": {"a-1.dist-info/RECORD": b"", "b-1.dist-info/RECORD": b""},
    "the archive begins with data": b"#!/bin/sh\n" + zip_bytes(files()),
    "the archive is cut off": zip_bytes(files())[:-1],
}


@pytest.mark.parametrize("form", LEGITIMATE)
def test_legitimate_forms_are_silent(form):
    assert problems(LEGITIMATE[form], f"dist/{NAME}") == ()


@pytest.mark.parametrize("expected", DAMAGED)
def test_damage_is_one_problem_that_names_the_member(expected):
    (problem,) = problems(DAMAGED[expected])
    assert problem.startswith(expected)


def test_a_wheel_under_another_name_is_still_held_to_its_record():
    assert problems(files(), "renamed.whl") == ()
    assert problems(without("demo/a.py"), "renamed.whl")


def test_problems_are_capped_and_the_members_still_complete():
    data = zip_bytes(files() | {f"extra{number}": b"" for number in range(50)})
    contents = read_contents(io.BytesIO(data), NAME)
    assert contents.problems[20:] == ("and 30 more",)
    assert contents.complete
    assert len(contents.members) == 54


def test_a_name_cannot_act_on_the_terminal():
    assert problems(files() | {"\x1b[2J\n": b""}) == (r"'\x1b[2J\n' is not listed in RECORD",)


def test_the_test_builder_makes_sound_wheels():
    data = wheel_bytes("My.Demo", "2.0", "cp312-cp312-win_amd64")
    assert problems(data, "my_demo-2.0-cp312-cp312-win_amd64.whl") == ()


def test_real_wheels_are_silent_and_agree_with_zipfile(real_wheels):
    wheels = sorted(real_wheels.rglob("*.whl"))
    assert len(wheels) > 20
    for wheel in wheels:
        with wheel.open("rb") as file, zipfile.ZipFile(wheel) as judge:
            contents = read_contents(file, wheel.name)
            assert (contents.problems, contents.complete) == ((), True), wheel.name
            assert {member.path: member.sha256 for member in contents.members} == {
                entry.filename: hashlib.sha256(judge.read(entry)).hexdigest()
                for entry in judge.infolist()
                if not entry.is_dir()
            }
