"""Writing our statement, and reading anyone's."""

import json

import pytest

from ledger.core.errors import BadSignatureError, LedgerError
from ledger.core.meter import sha256_hex
from ledger.core.model import Release
from ledger.signing.statement import (
    MARK,
    OLD_STATEMENT_TYPE,
    PAYLOAD_TYPE,
    Subject,
    read_statement,
    release_statement,
)

DEMO = Release("demo", "1.0")
DOCUMENTS = {"manifest.json": b"{}", "SHA256SUMS": b"sums"}
ARTIFACT = (5, sha256_hex(b"wheel"))


def read_changed(statement, **changes):
    return read_statement(PAYLOAD_TYPE, json.dumps(json.loads(statement) | changes).encode())


def test_subjects_carry_name_size_and_digest(statement):
    read = read_statement(PAYLOAD_TYPE, statement)
    assert (read.release, read.lists_artifacts) == (DEMO, True)
    assert read.subjects == (
        Subject("SHA256SUMS", 4, {"sha256": sha256_hex(b"sums")}),
        Subject("demo.whl", 5, {"sha256": sha256_hex(b"wheel")}),
        Subject("manifest.json", 2, {"sha256": sha256_hex(b"{}")}),
    )


@pytest.mark.parametrize(("count", "subjects"), [(1022, 1024), (1023, 2), (5000, 2)])
def test_too_many_artifacts_leave_the_documents_alone(count, subjects):
    artifacts = {f"{number}.whl": ARTIFACT for number in range(count)}
    read = read_statement(PAYLOAD_TYPE, release_statement(DEMO, artifacts, DOCUMENTS))
    assert (len(read.subjects), read.lists_artifacts) == (subjects, subjects > 2)


def test_an_artifact_never_takes_the_place_of_a_document():
    read = read_statement(
        PAYLOAD_TYPE, release_statement(DEMO, {"SHA256SUMS": ARTIFACT}, DOCUMENTS)
    )
    assert not read.lists_artifacts
    assert [subject.size for subject in read.subjects] == [4, 2]


@pytest.mark.parametrize(
    ("text", "purl"),
    [
        ("Demo_Tool@1.0+cu12", "pkg:generic/demo-tool@1.0%2Bcu12"),
        ("acme/demo@abc123", "pkg:generic/acme/demo@abc123"),
        ("@scope/demo@1 b\u00e9ta", "pkg:generic/%40scope/demo@1%20b%C3%A9ta"),
    ],
)
def test_any_release_has_a_package_url_and_is_read_back_exactly(text, purl):
    statement = release_statement(Release.parse(text), {}, DOCUMENTS)
    assert json.loads(statement)["predicate"]["purl"] == purl
    assert read_statement(PAYLOAD_TYPE, statement).release == Release.parse(text)


def test_a_project_of_slashes_is_an_error():
    with pytest.raises(LedgerError, match="package URL"):
        release_statement(Release("/", "1"), {}, DOCUMENTS)


@pytest.mark.parametrize(
    "changes",
    [
        {"predicateType": "https://slsa.dev/provenance/v1"},
        {"_type": OLD_STATEMENT_TYPE},
        {"predicate": {"purl": "pkg:generic/demo@1.0"}},
        {"predicate": None},
    ],
)
def test_another_tools_statement_has_subjects_but_no_release(statement, changes):
    read = read_changed(statement, **changes)
    assert (read.release, read.lists_artifacts) == (None, False)
    assert [subject.size for subject in read.subjects] == [None] * 3


@pytest.mark.parametrize(
    "changes",
    [
        {"_type": "https://example.test/Statement"},
        {"subject": []},
        {"subject": [{"name": "a", "digest": {}}]},
        {"subject": [{"name": "a", "digest": {"sha256": 1}}]},
        {"predicateType": None},
        {"predicate": {MARK: {"format": 1}}},
    ],
)
def test_a_malformed_statement_does_not_hold(statement, changes):
    with pytest.raises(BadSignatureError):
        read_changed(statement, **changes)


def test_another_payload_type_does_not_hold(statement):
    with pytest.raises(BadSignatureError, match="text/plain"):
        read_statement("text/plain", statement)


def test_a_newer_format_asks_for_an_upgrade_and_raises_no_alarm(statement):
    with pytest.raises(LedgerError, match="Upgrade") as raised:
        read_changed(statement, predicate={MARK: {"format": 2}})
    assert raised.value.code is None
