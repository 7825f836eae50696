"""Ordinary Python must not turn a fault into a pass."""

import inspect
from pathlib import Path

import pytest

import ledger
from tests.support.commands import write_files
from tests.support.releases import DEMO, LINUX, THREE_CELLS, configure, wheel_name, write_wheels


def test_a_generator_is_as_good_as_a_list(cli):
    assert ledger.collect(write_wheels("dist").glob("*.whl")).added == 2
    assert ledger.check(iter([DEMO]), at=iter(["dist"])).ok


def test_an_empty_generator_does_not_waive_everything(cli):
    configure(THREE_CELLS)
    ledger.collect(write_wheels("dist"))
    with pytest.raises(ledger.LedgerError, match="say what is waived"):
        ledger.waive(DEMO, "missing", name=iter(()), reason="a test")


def test_a_result_is_true_only_if_it_is_ok(cli):
    ledger.collect(write_wheels("dist"))
    assert ledger.check(DEMO, at="dist")
    Path("dist", wheel_name(LINUX)).unlink()
    assert not ledger.check(DEMO, at="dist")


def test_none_turns_no_rule_off(cli):
    result = ledger.collect(write_files("dist", {wheel_name(LINUX): b"no zip"}), contents=None)
    assert [each.code for each in result.findings] == ["bad-archive"]


def test_a_list_of_places_is_not_cut_to_its_first(cli):
    ledger.collect(write_wheels("dist"))
    with pytest.raises(ledger.LedgerError, match="at= must be text or a path, not a list of str"):
        ledger.retire(DEMO, at=["dist", "mirror"], reason="a test")


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        (lambda: ledger.check(DEMO, wait="10m"), "wait= must be a number, not str"),
        (lambda: ledger.check(DEMO, offline="no"), "offline= must be True or False, not str"),
        (lambda: ledger.check(DEMO, shard="1/2"), "shard= must be a pair of whole numbers"),
        (lambda: ledger.check(1.0), "release= must be text or of the type Release or a list"),
        (lambda: ledger.collect("dist", adopt=True), "adopt= must be text, not bool"),
        (lambda: ledger.collect("dist", labels=["a=b"]), "labels= must be a dict from text to"),
        (lambda: ledger.collect("dist", labels={"cuda": 13}), "not a dict from str to int"),
        (lambda: ledger.collect(["dist", None]), "not a list of NoneType and str"),
        (lambda: ledger.collect(None), "sources= must be text or a path or a list of such"),
        (lambda: ledger.keygen("key", password=b"hunter2"), "must be text or a function"),
        (lambda: ledger.export(DEMO, "out", signer="kms sign"), "of the type ExternalSigner"),
        (lambda: ledger.Network(timeout="5"), "timeout= must be a number, not str"),
    ],
)
def test_a_wrong_type_is_named_before_any_work(cli, call, complaint):
    write_wheels("dist")
    with pytest.raises(ledger.LedgerError, match=complaint) as caught:
        call()
    assert "hunter2" not in str(caught.value)
    assert [each.name for each in Path().iterdir()] == ["dist"]


@pytest.mark.parametrize("name", [e for e in ledger.__all__ if e[0].islower()])
def test_every_argument_of_every_function_refuses_a_wrong_type(cli, name):
    function = getattr(ledger, name)
    parameters = inspect.signature(function).parameters.values()
    required = {each.name: "x" for each in parameters if each.default is each.empty}
    for each in parameters:
        with pytest.raises(ledger.LedgerError, match=rf"^{each.name}= must be .*, not complex$"):
            function(**required | {each.name: 1j})


def test_a_query_takes_numbers(cli):
    ledger.collect(write_wheels("dist"))
    assert ledger.sql("select :n + 1 as sum", {"n": 2}).rows == ({"sum": 3},)
    with pytest.raises(ledger.LedgerError, match="takes only text"):
        ledger.sql("files", {"project": "demo", "version": 1.0})


@pytest.mark.parametrize("parts", [("demo", ""), ("", "1.0"), ("demo", 1.10), (None, "1.0")])
def test_a_release_that_no_command_could_name_is_refused(cli, parts):
    with pytest.raises(ledger.LedgerError, match=r"not a release|must be text"):
        ledger.collect(write_wheels("dist"), release=ledger.Release(*parts))
    assert not Path("ledger.db").exists()


def test_a_version_that_was_read_from_a_file_loses_its_line_end(cli):
    result = ledger.collect(write_wheels("dist"), release=ledger.Release("demo", "1.0\n"))
    assert result.releases == (ledger.Release("demo", "1.0"),)


def test_a_key_in_place_of_its_path_is_not_quoted(cli):
    ledger.collect(write_wheels("dist"))
    key = ledger.keygen("release").private_key.read_text()
    run = cli("export", DEMO, "-o", "signed", f"--key={key}")
    assert (run.code, "give the file's path" in run.err) == (2, True)
    assert key.splitlines()[1] not in run.text
    with pytest.raises(ledger.LedgerError, match="give the file's path"):
        ledger.export(DEMO, "signed", key=key)


def test_a_password_function_must_give_text(cli):
    with pytest.raises(ledger.LedgerError, match="password must be text, not NoneType"):
        ledger.keygen("release", password=lambda: None)
