"""Ordinary Python must not turn a fault into a pass."""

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
    with pytest.raises(TypeError):
        ledger.retire(DEMO, at=["dist", "mirror"], reason="a test")
