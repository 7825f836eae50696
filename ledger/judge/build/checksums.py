"""A release's own checksum files, against the files beside them."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Sequence

from ledger.core.artifacts import Artifact
from ledger.core.digests import Comparison, compare
from ledger.core.findings import Finding
from ledger.core.model import some_of
from ledger.core.traits import Listed
from ledger.judge.remedies import Commands


def contradictions(artifacts: Sequence[Artifact], commands: Commands) -> Iterator[Finding]:
    for listing, pairs in _listings(artifacts):
        differing = (
            e for line, e in pairs if all(compare(line, o) is Comparison.DIFFER for o in e)
        )
        if wrong := {contents[0].name for contents in differing}:
            remedy, name = commands.replace(), listing.name
            message = f"{name} contradicts {some_of(wrong)}. Write it anew, then run: {remedy}"
            yield Finding(
                "mismatch", message, name, sha256=listing.sha256, rule="checksums", remedy=remedy
            )


def uncompared(artifacts: Sequence[Artifact]) -> Iterator[str]:
    """A note for each file with digests that were not computed, as it was collected apart."""
    for listing, pairs in _listings(artifacts):
        if any(line.digests.keys().isdisjoint(contents[0].digests) for line, contents in pairs):
            yield f"{listing.name} was not compared: collect it together with the files it lists"


def _listings(
    artifacts: Sequence[Artifact],
) -> Iterator[tuple[Artifact, list[tuple[Listed, list[Artifact]]]]]:
    """Each checksum file, and each of its lines with the contents of the name that it is about."""
    listings = [(each, each.traits.listed) for each in artifacts if each.traits]
    listings = [each for each in listings if each[1]]
    named = defaultdict(list)
    for each in artifacts if listings else ():
        if each.measured and not each.is_wrapper:
            named[each.name].append(each)
    for listing, lines in listings:
        meant = zip(lines, names_meant(listing.name, lines, named), strict=True)
        yield (
            listing,
            [(line, named[name]) for line, name in meant if name not in ("", listing.name)],
        )


def names_meant(listing: str, lines: Sequence[Listed], known: Container[str]) -> Iterator[str]:
    """A line may have the path that a file had where it was built, if its last part is unique."""
    folder = posixpath.dirname(listing)
    paths = [line.name.replace("\\", "/") for line in lines]
    last_parts = Counter(posixpath.basename(each) for each in set(paths))
    for path in paths:
        last = posixpath.basename(path)
        spellings = (path, last) if last_parts[last] == 1 else (path,)
        names = (posixpath.normpath(posixpath.join(folder, each)) for each in spellings)
        yield next((each for each in names if each in known), "")
