"""Which plan judges a release, and with which variables."""

from collections.abc import Mapping

from msgspec import Struct

from ledger.core.errors import LedgerError
from ledger.core.history import History
from ledger.core.matrix.conditions import applies, is_specifier
from ledger.core.names.versions import UNVERSIONED
from ledger.core.plan import Plan, PlannedLocation
from ledger.core.settings.spelling import near_miss_among


class Terms(Struct, frozen=True):
    plan: Plan
    variables: dict[str, str]

    def applies_to(self, location: PlannedLocation, version: str) -> bool:
        origin = f"ledger.toml: location.{location.name}"
        when = location.when
        if version == UNVERSIONED:  # Such files may be of any version, so none is left out.
            when = {key: each for key, each in when.items() if key != "version"}
        return applies(when, origin, version, self.variables)


def recorded_terms(history: History) -> Terms:
    """The last plan. A build job knows no variables, so the last that were given still hold."""
    entries = [each.entry for each in reversed(history.plans)]
    variables = next((each.variables for each in entries if each.variables), {})
    return Terms(entries[0].plan if entries else Plan(), variables)


def terms_for(history: History, plan: Plan | None, variables: Mapping[str, str] | None) -> Terms:
    """What is stated now wins over what was recorded."""
    recorded = recorded_terms(history)
    plan = recorded.plan if plan is None else plan
    for key, value in (variables or {}).items():
        _refuse_slip(plan, key, value)
    return Terms(plan, {**recorded.variables, **(variables or {})})


def _refuse_slip(plan: Plan, key: str, value: str) -> None:
    """A value that meets no condition switches demands off, so a slip would pass unnoticed."""
    if not value.strip():
        raise LedgerError(f"--var {key}= is empty. Is a variable not set?")
    whens = [*(each.when for each in plan.expect), *(each.when for each in plan.locations)]
    values = {each for when in whens for each in when.get(key, ()) if not is_specifier(each)}
    if meant := value not in values and near_miss_among(sorted(values), value):
        raise LedgerError(f"no condition asks for {key}={value}. Did you mean {key}={meant}?")
    keys = {each for when in whens for each in when}
    if meant := key not in keys and near_miss_among(sorted(keys), key):
        raise LedgerError(f"no condition asks for {key}. Did you mean --var {meant}={value}?")
