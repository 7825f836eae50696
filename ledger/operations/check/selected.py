"""The targets of a run that is about several releases, each of which must earn its own pass."""

from ledger.core.errors import LedgerError
from ledger.core.model import Release
from ledger.judge.publish.places import publishable
from ledger.operations.check.targets import Targets, unchecked
from ledger.operations.shared.locations import Locator
from ledger.operations.shared.selection import Selection, about


def add_selected(targets: Targets, selection: Selection, *, by_commit: bool) -> None:
    """A commit may have built what is due elsewhere, or nowhere. What was named must be checked."""
    asked, settings, errors = targets.specs, targets.planner.settings, {}
    targets.notes += selection.notes
    for release, typed in selection.typed.items():
        # The name of another project's location would be taken for a folder.
        foreign = {each.name for each in settings.locations}
        foreign -= {each.name for each in settings.locations_for(release.project)}
        targets.specs = [each for each in asked if each not in foreign]
        is_elsewhere = bool(asked) and not targets.specs
        try:
            if by_commit and (is_elsewhere or not _is_due(targets, release)):
                where = "at that location" if asked else "at any host"
                targets.notes.append(f"{release} was not checked: none of it is due {where}")
            elif is_elsewhere:
                raise LedgerError(f"{release} is not to be served at that location")
            else:
                targets.add_one(release, typed)
        except LedgerError as error:  # One release must not keep the others from their check.
            if error.code:
                raise
            errors[release] = error
    targets.specs = asked
    if errors and not targets.chosen:
        raise next(iter(errors.values()))
    targets.findings += [
        unchecked(release, about(release, str(error))) for release, error in errors.items()
    ]


def _is_due(targets: Targets, release: Release) -> bool:
    history = targets.judge.past.history(release)
    verdict = targets.judge.verdict(history, targets.planner.plan(history), targets.variables)
    if targets.specs:
        locator = Locator(verdict, targets.planner)
        return bool(locator.named(targets.specs, must_exist=targets.must_exist))
    return bool(publishable(verdict.inventory, verdict.terms))
