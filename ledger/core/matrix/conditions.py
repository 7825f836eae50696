"""The `when` conditions of the matrix and of locations."""

import re
from collections.abc import Mapping, Sequence

lazy from packaging.specifiers import SpecifierSet

from ledger.core.errors import LedgerError, did_you_mean
from ledger.core.names.versions import (
    looks_like_commit,
    parse_version,
    same_version,
)
from ledger.core.plan import Conditions


def is_specifier(condition: str) -> bool:
    return condition.lstrip().startswith(("<", ">", "=", "!", "~"))


def applies(when: Conditions, origin: str, version: str, variables: Mapping[str, str]) -> bool:
    known = {**variables, "version": version}
    # Every condition is evaluated, so that a false one cannot hide a mistake in the next.
    outcomes = []
    for key, conditions in when.items():
        if key not in known:
            raise LedgerError(
                f"{origin}: when.{key} is neither version, an axis of this block nor a "
                f"variable.{did_you_mean(key, known)} If it is a variable, pass --var {key}=VALUE"
            )
        outcomes.append(holds(conditions, origin, key, known[key]))
    return all(outcomes)


def holds(conditions: Sequence[str], origin: str, key: str, value: str) -> bool:
    outcomes = [_meets(origin, key, value, condition) for condition in conditions]
    return any(outcomes)


def _meets(origin: str, key: str, value: str, condition: str) -> bool:
    if not is_specifier(condition):
        if key == "version":
            numbers = _release_numbers(value) or value
            return same_version(value, condition) or same_version(numbers, condition)
        return value == condition
    release = _release_numbers(value)
    if release is None:
        fix = "Promote the build to a numbered release" if key == "version" else "Give a number"
        raise LedgerError(
            f"{origin}: when.{key} compares {value!r} with {condition!r}, but {value!r} is "
            f"no version number. {fix}, or use a plain value as the condition"
        )
    return SpecifierSet(condition).contains(release)


def _release_numbers(value: str) -> str | None:
    """`13.4.0` of `13.4.0b1`, and `3.14` of `3.14t` or `pypy3.14`."""
    if looks_like_commit(value):
        return None
    if parsed := parse_version(value):
        return parsed.base_version
    found = re.fullmatch(
        r"(?:py|pypy|graalpy)?(\d{1,9}(?:\.\d{1,9})*)t?\+?|v?(\d{1,9}(?:\.\d{1,9})+)[-+~].+", value
    )
    return found[1] or found[2] if found else None
