"""The ten questions get the right answers, from the command line and from Datasette."""

import hashlib
import json
import re
import shutil
from pathlib import Path

import pytest

from ledger.store.questions import questions
from tests.store.ledgers import (
    COMMIT,
    INPUT_SHA256,
    LINUX,
    MODULE,
    OLD,
    RELEASE,
    WINDOWS,
    query,
    wheel,
)
from tests.support.commands import write_files
from tests.support.datasette import METADATA, datasette

ROOT = Path(__file__).parents[2]
OF_RELEASE = ("--release", RELEASE)


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def ask(cli, question, columns, *arguments):
    return [tuple(row[each] for each in columns.split()) for row in cli.rows(question, *arguments)]


def times(name, location):
    select = "SELECT checked_at FROM checks WHERE name = ? AND location LIKE ? ORDER BY 1"
    return [at for (at,) in query(select, name, f"%{location}%")]


def test_files(past):
    assert ask(past, "files", "name size sha256 os", *OF_RELEASE) == [
        (name, len(wheel(name)), sha256(wheel(name)), system)
        for name, system in [(LINUX, "linux"), (WINDOWS, "windows")]
    ]


@pytest.mark.parametrize(("attempt", "state"), [(1, "superseded"), (2, "current")])
def test_origin(past, attempt, state):
    digest = f"digest=sha256:{sha256(wheel(LINUX, attempt)).upper()}"
    assert ask(past, "origin", "name state commit_sha run attempt job", "--param", digest) == [
        (LINUX, state, COMMIT, "77", attempt, "wheels")
    ]


def test_gaps(past):
    gaps = ask(past, "gaps", "gap variant code excused", *OF_RELEASE)
    assert [(gap, json.loads(variant)["os"], *rest) for gap, variant, *rest in gaps] == [
        ("never built", "linux", "missing", "no runner"),
        ("withdrawn", "windows", "missing", "it crashed"),
        ("no longer verified", "windows", "mismatch", None),
    ]
    assert ask(past, "gaps", "gap name location", "--release", "demo@2.0")[-2:] == [
        ("never published", "next.txt", host) for host in ("east/", "west/")
    ]


def test_strangers(past):
    strangers = [(WINDOWS, "mismatch"), ("demo-1.0.exe", "unexpected")]
    assert ask(past, "strangers", "name outcome") == strangers
    assert ask(past, "strangers", "name", "--release", "demo@2.0") == []
    write_files("west", {WINDOWS: wheel(WINDOWS, 9)})
    Path("west/demo-1.0.exe").unlink()
    assert past.json("check", RELEASE, "--at", "west").codes == ["mismatch"]
    assert ask(past, "strangers", "name") == [], "withdrawn bytes are wrong, yet were built"


def test_two_contents(past):
    assert ask(past, "two-contents", "name state") == [
        (LINUX, "superseded"),
        (LINUX, "current"),
        (WINDOWS, "current"),
        (WINDOWS, "withdrawn"),
    ]
    Path("claim.csv").write_text(f"name,size,md5\nnext.txt,5,{'0' * 32}\n")
    assert past.json("import", "claim.csv", "--release", "demo@2.0").codes == ["conflict"]
    assert ask(past, "two-contents", "size", "--release", "demo@2.0") == [(4,), (5,)]


def test_agreement(past):
    columns = "name locations matching contents_served all_agree"
    assert ask(past, "agreement", columns) == [
        (WINDOWS, 2, 1, 2, 0),
        ("next.txt", 2, 0, 0, 0),
        (LINUX, 2, 2, 1, 1),
    ]


def test_last_match(past):
    assert dict(ask(past, "last-match", "name last_matched_at")) == {
        "next.txt": None,
        LINUX: times(LINUX, "west")[-1],
        WINDOWS: times(WINDOWS, "east")[-1],
    }


def test_incidents(past):
    good, bad, _, mended = times(LINUX, "east")
    assert ask(past, "incidents", "name outcomes last_good_at first_bad_at mended_at") == [
        (WINDOWS, "mismatch", *times(WINDOWS, "west"), None),
        ("demo-1.0.exe", "unexpected", *times(WINDOWS, "west"), None),
        (LINUX, "mismatch", good, bad, mended),
    ]


def test_decisions(past):
    first, second = (sha256(Path(f, "manifest.json").read_bytes()) for f in ("first", "signed"))
    key = past.ok("verify", "signed", "dist", "--key", "release.pub")["signer"]["key"]
    assert ask(past, "decisions", "decision subject who reason", *OF_RELEASE) == [
        ("superseded", LINUX, None, "a later attempt of its job"),
        ("waived", 'missing {"python":"3.11"}', "ada", "no runner"),
        ("signed", first, key, None),
        ("withdrawn", WINDOWS, "ada", "built on a laptop"),
        ("withdrawn", OLD, "ada", "crashes"),
        ("waived", 'missing {"os":"windows"}', "ada", "it crashed"),
        ("signed", second, key, None),
        ("superseded", first, key, "drop 3.11"),
    ]


def test_uses(past):
    def uses(name):
        return ask(past, "uses", "version found_as artifact", "--param", f"name={name}")

    for member in ("demo/core.py", sha256(MODULE), f"SHA256:{sha256(MODULE)[:8].upper()}"):
        assert uses(member) == [("1.0", "member", LINUX), ("1.0", "member", WINDOWS)]
    for name in ("left-pad", "left-pad@1.3.0", INPUT_SHA256, f"sha256:{INPUT_SHA256[:8]}"):
        assert uses(name) == [("1.0", "input", None)]
    assert uses("left-pad@9") == uses("sha256:") == uses("ab") == []


def test_the_metadata_the_help_and_the_docs_have_all_ten(past):
    metadata = json.loads(METADATA.read_text())["databases"]["ledger"]
    assert len(questions()) == 10
    remade = past("sql", "--datasette").out
    assert METADATA.read_text() == remade, "run ledger sql --datasette > data/datasette.json"
    described = {name for name, each in metadata["tables"].items() if "description" in each}
    assert {(name,) for name in described} == set(
        query("SELECT name FROM sqlite_master WHERE type = 'view'")
    )
    page, usage = (ROOT / "docs/views.md").read_text("utf-8"), past("sql", "--help").out
    for name, each in questions().items():
        assert f"| `{name}` | {each.title} |" in page
        assert name in re.sub(r"\s", "", usage)


def test_datasette_gives_the_same_answers(past, program):
    values = {"project": "demo", "version": "1.0", "name": "demo/core.py"}
    values["digest"] = sha256(wheel(LINUX))
    with datasette(program("datasette")) as site:
        for name, question in questions().items():
            given = {key: values[key] for key in question.parameters}
            rows = site.rows(name, **given)
            assert rows
            assert rows == past.rows(name, *(f"--param={k}={v}" for k, v in given.items()))
        assert len(site.rows("last-match")) == 3
        for (view,) in query("SELECT name FROM sqlite_master WHERE type = 'view'"):
            assert view in site.get(view)
        assert "that a release has today" in site.get("artifacts")


def test_the_printed_metadata_fits_a_ledger_of_any_name(past, program):
    shutil.copy("ledger.db", "audit-2031.sqlite")
    Path("meta.json").write_text(past("sql", "--datasette", "--db", "audit-2031.sqlite").out)
    with datasette(program("datasette"), "audit-2031.sqlite", "meta.json") as site:
        assert site.rows("last-match") == past.rows("last-match") != []
    assert past("sql", "--datasette", "files").code == past("sql").code == 2


def test_each_question_says_what_it_needs_and_takes_it_as_typed(past, program):
    for release in ("Tensor_Kit@2.4.0", "tensor-kit@2.4.1", "@scope/kit@v3.0"):
        files = write_files("new", {"kit.txt": release.encode()})
        past.ok("collect", files, "--release", release)
    wanted, scoped = sha256(b"Tensor_Kit@2.4.0"), sha256(b"@scope/kit@v3.0")
    with datasette(program("datasette")) as site:
        for project, version, digest in [
            ("Tensor.Kit", "2.4.0", wanted),
            (" tensor_kit@2.4.0 ", "", wanted),
            ("", "TENSOR-KIT@V2.4.0", wanted),
            ("tensor-kit", "v2.4", wanted),
            ("", "2.4.0", wanted),
            ("@scope/kit@3.0.0", "", scoped),
            ("@scope/kit", "3.0", scoped),
        ]:
            rows = site.rows("files", project=project, version=version)
            assert [each["sha256"] for each in rows] == [digest], (project, version)
            given = (f"--param=project={project}", f"--param=version={version}")
            assert not project or past.rows("files", *given) == rows
        assert len(site.rows("last-match", project="Tensor_Kit")) == 2
        for typed in (wanted[:6], f" SHA256:{wanted.upper()} ", f"sha256={wanted[:12]}"):
            assert [each["sha256"] for each in site.rows("origin", digest=typed)] == [wanted]
        assert "No single release fits" in site.rows("files", project="tensor-kit")[0]["name"]
        for name, question in questions().items():
            assert "Needs " in site.get(name)
            for given in ("zzzzzzzzzz", *([""] if question.required else [])):
                [row] = site.rows(name, **dict.fromkeys(question.parameters, given))
                [notice] = filter(None, row.values())
                assert " fits. " in notice
