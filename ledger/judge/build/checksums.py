"""A release's own checksum files, against the files beside them."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Sequence

from ledger.core.artifacts import Artifact
from ledger.core.digests import Comparison, compare
from ledger.core.findings import Finding
from ledger.core.formats import UNREAD_CHECKSUMS
from ledger.core.model import some_of
from ledger.core.names.forms import other_forms
from ledger.core.names.variants import accompanied_by, is_sidecar
from ledger.core.traits import Listed
from ledger.judge.inventory import Inventory
from ledger.judge.remedies import Commands

Lines = list[tuple[Listed, list[Artifact]]]
"""Each with the contents of the name that it is about."""


def contradictions(inventory: Inventory, artifacts: Sequence[Artifact]) -> Iterator[Finding]:
    for listing, lines in _listings(artifacts):
        if wrong := [(line, e[0].name) for line, e in lines if _contradicts(line, e, inventory)]:
            remedy, name = Commands(inventory.release).replace(), listing.name
            message = (
                f"{name}, read as {min(wrong[0][0].digests)}, contradicts "
                f"{some_of({each for _, each in wrong})}. If it has other digests than those, put "
                f'"checksums" in allow in ledger.toml. Otherwise write it anew, and run: {remedy}'
            )
            yield Finding(
                "mismatch", message, name, sha256=listing.sha256, rule="checksums", remedy=remedy
            )


def uncompared(artifacts: Sequence[Artifact]) -> Iterator[str]:
    for each in artifacts:
        if each.traits and each.traits.format == UNREAD_CHECKSUMS:
            yield f"{each.name} was not compared: it cannot be read. ledger import would say why"
    for listing, lines in _listings(artifacts):
        if not lines:
            yield f"{listing.name} was not compared: it lists no file of this release"
        elif any(line.digests.keys().isdisjoint(contents[0].digests) for line, contents in lines):
            yield f"{listing.name} was not compared: collect it together with the files it lists"


def names_meant(listing: str, lines: Sequence[Listed], known: Container[str]) -> Iterator[str]:
    """For each line, the name in `known` that it is about, or an empty one."""
    folder = posixpath.dirname(listing)
    paths = [line.name.replace("\\", "/") for line in lines]
    last_parts = Counter(posixpath.basename(each) for each in set(paths))
    for path in paths:
        last = posixpath.basename(path)
        # It may have the path that a file had where it was built.
        spellings = (path, last) if last_parts[last] == 1 else (path,)
        names = [posixpath.normpath(posixpath.join(folder, each)) for each in spellings]
        # An editor may leave a blank after a name, and macOS spells accents in its own way.
        names += [other for each in names for other in (each.rstrip(), *other_forms(each))]
        # An update feed has a name as it will be uploaded, with hyphens for its spaces.
        names += _with_spaces(names[0]) if listing.endswith(".yml") else ()
        if len(lines) == 1 and is_sidecar(listing):
            own = accompanied_by(listing)
            # `tool.gz.sha256` may be about the `tool` inside. Otherwise the file was renamed.
            names += [] if posixpath.basename(own).startswith(f"{last}.") else [own]
        yield next((each for each in names if each in known), "")


def _with_spaces(name: str) -> Iterator[str]:
    return (name.replace("-", " ", count) for count in range(1, min(name.count("-"), 8) + 1))


def _contradicts(line: Listed, contents: Sequence[Artifact], inventory: Inventory) -> bool:
    # A bare digest's length does not tell SHA-512 from BLAKE2b.
    if any(set(line.digests.values()) <= set(each.digests.values()) for each in contents):
        return False
    comparisons = {compare(line, each) for each in contents}
    if comparisons != {Comparison.INCOMPARABLE}:
        return comparisons == {Comparison.DIFFER}
    # Today's file was not measured with this algorithm. If the line fits a file that it replaced,
    # the line is stale.
    return any(
        each.entry.measured and line.digests.items() <= each.entry.digests.items()
        for each in inventory.records_by_name[contents[0].name]
    )


def _listings(artifacts: Sequence[Artifact]) -> Iterator[tuple[Artifact, Lines]]:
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
