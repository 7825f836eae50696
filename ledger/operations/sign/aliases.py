"""The other names that a signed file rightly has, at a host or on another system."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from ledger.core.model import Release
from ledger.core.names.forms import other_forms
from ledger.core.names.versions import without_v


def aliases(release: Release, names: Sequence[str]) -> dict[str, str]:
    """Each alias with its signed name. One that two files could claim is neither's."""
    owners = defaultdict(list)
    for name in names:
        for alias in (*other_forms(name), *_npm_names(release, name)):
            owners[alias].append(name)
    return {alias: each[0] for alias, each in owners.items() if len(each) == 1}


def _npm_names(release: Release, name: str) -> Iterator[str]:
    """`npm pack` writes `acme-demo-1.0.0.tgz` for `@acme/demo`, and a registry drops the scope.

    Only for the package that the release is named after: the name of another does not show
    whether it begins with a scope.
    """
    ending = f"-{without_v(release.version)}.tgz"
    if not name.endswith(ending):
        return
    folder, slash, stem = name.removesuffix(ending).rpartition("/")
    scope, _, package = release.project.removeprefix("@").rpartition("/")

    def is_called(text: str, project: str) -> bool:
        return bool(text) and Release(text, release.version) == Release(project, release.version)

    stems = [f"{scope}-{stem}"] if scope and is_called(stem, package) else []
    for cut in (n for n, letter in enumerate(stem) if letter == "-"):
        before, after = stem[:cut], stem[cut + 1 :]
        is_ours = is_called(after, package) and (not scope or is_called(before, scope))
        if is_ours or (not scope and is_called(stem, package)):
            stems.append(after)
    yield from (f"{folder}{slash}{each}{ending}" for each in stems)
