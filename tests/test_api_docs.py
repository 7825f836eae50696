"""docs/api.md describes the API as it is, and the API exports every type that it uses."""

import ast
import inspect
import pickle
import pkgutil
import re
import shutil
import subprocess
import sys
from dataclasses import fields
from importlib import import_module
from pathlib import Path
from typing import get_args, get_origin, get_overloads, get_type_hints

import pytest

import ledger
from tests.support.releases import MATRIX, configure, github_job, write_wheels

PAGE = (Path(__file__).parents[1] / "docs" / "api.md").read_text("utf-8")
*EXAMPLES, SIGNATURES = re.findall(r"^```python\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)
PUBLIC = {name: getattr(ledger, name) for name in ledger.__all__}
FUNCTIONS = [name for name, value in PUBLIC.items() if inspect.isfunction(value)]
CLASSES = {name: value for name, value in PUBLIC.items() if inspect.isclass(value)}


def row_of(name):
    """The cells after the first, in the table row for a type."""
    (row,) = re.findall(rf"^\| `{name}` \| (.*) \|$", PAGE, re.MULTILINE)
    return row.split(" | ")


def test_no_function_is_left_out_or_made_up():
    assert sorted(each.name for each in ast.parse(SIGNATURES).body) == sorted(FUNCTIONS)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_signature_is_the_real_one(name):
    def shape(function):
        signature = inspect.signature(function)
        parameters = [(e.name, e.kind, repr(e.default)) for e in signature.parameters.values()]
        return parameters, signature.return_annotation

    documented = dict(CLASSES)
    exec(SIGNATURES, documented)
    assert shape(documented[name]) == shape(PUBLIC[name])
    for overload in get_overloads(inspect.unwrap(PUBLIC[name])):
        assert shape(overload)[0][1:] == shape(PUBLIC[name])[0][1:]


@pytest.mark.parametrize("name", CLASSES)
def test_a_type_is_documented(name):
    kind = CLASSES[name]
    assert re.search(rf"`{name}[`(]", PAGE)
    if issubclass(kind, ledger.LedgerError):
        assert row_of(name)[0].strip("`") == str(kind.code)
    elif issubclass(kind, ledger.Result | ledger.Finding):
        listed = set(re.findall(r"`(\w+)`", row_of(name)[0]))
        inherited = {each.name for each in fields(ledger.Result)} if kind != ledger.Result else ()
        own = {each.name for each in fields(kind)}.difference(inherited)
        assert own <= listed <= own | set(dir(kind))


def test_the_examples_run(cli, capsys):
    configure(MATRIX)
    shutil.copytree(write_wheels("dist"), "mirror")
    cli.ok("keygen", "release")
    names = {"sha": "a" * 40}
    with github_job(commit=names["sha"]):
        exec("\n".join(EXAMPLES), names)
    assert names["checked"].ok and names["signed"].results[0].manifest
    assert cli.ok("verify", "signed", "dist", "--key", "release.pub", "--complete")["seen"]
    error, verdict = capsys.readouterr().out.splitlines()
    assert f"# {error}\n" in PAGE
    assert verdict == "demo@1.0 True"


def hints_in(value):
    """Of a function; or of a class: its bases, and its public fields, properties and methods."""
    if inspect.isfunction(value):
        return list(get_type_hints(value).values())
    hints = [hint for name, hint in get_type_hints(value).items() if not name.startswith("_")]
    for name, member in vars(value).items():
        for holder in ("fget", "func", "__func__"):
            member = getattr(member, holder, member)
        if inspect.isfunction(member) and (name == "__init__" or not name.startswith("_")):
            hints += hints_in(member)
    return [*hints, *value.__bases__]


def export_lines(kinds):
    """What ledger/_api.py lacks to export these."""
    return [
        f"lazy from {each.__module__} import {each.__name__} as {each.__name__}"
        for each in kinds
        if CLASSES.get(each.__name__) is not each
    ]


def test_every_type_in_a_signature_or_result_is_exported():
    waiting = [*CLASSES.values(), *(hint for name in FUNCTIONS for hint in hints_in(PUBLIC[name]))]
    reached = set()
    while waiting:
        hint = waiting.pop()
        waiting += hint if isinstance(hint, list) else get_args(hint)
        kind = get_origin(hint) or hint
        if inspect.isclass(kind) and kind.__module__.startswith("ledger.") and kind not in reached:
            reached.add(kind)
            waiting += hints_in(kind)
    assert export_lines(reached) == []


def test_every_kind_of_error_is_exported():
    for module in pkgutil.walk_packages(ledger.__path__, "ledger."):
        if module.name != "ledger.__main__":
            import_module(module.name)
    kinds = [each for each in ledger.LedgerError.__subclasses__() if each.__name__[0] != "_"]
    assert ledger.TamperedError in kinds
    assert export_lines(each for each in kinds if each.__module__.startswith("ledger.")) == []


def test_a_public_function_is_still_an_ordinary_one():
    from ledger.operations.record.collect import collect

    assert (ledger.collect.__name__, ledger.collect.__doc__) == ("collect", collect.__doc__)
    assert get_type_hints(ledger.collect) == get_type_hints(collect)
    assert pickle.loads(pickle.dumps(ledger.collect)) is ledger.collect


def test_importing_the_package_loads_none_of_it():
    program = "import sys, ledger; print([m for m in sys.modules if m.startswith('ledger.')])"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert loaded.strip() == "['ledger._api']"
