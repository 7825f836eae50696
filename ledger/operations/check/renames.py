"""Recognising an absent artifact's bytes among the files that were not recorded."""

from collections import defaultdict
from collections.abc import Sequence

from ledger.core.artifacts import Artifact
from ledger.core.digests import Comparison, compare
from ledger.operations.shared.examine import Examined


def pair_renamed(gone: Sequence[Artifact], extras: Sequence[Examined]) -> dict[str, Artifact]:
    """The artifacts of `gone` by the name under which they are served. A file serves only one."""
    by_digest: defaultdict[str, list[Examined]] = defaultdict(list)
    for extra in sorted(extras, key=lambda extra: extra.name):
        for digest in extra.measurement.digests.values():
            by_digest[digest].append(extra)
    renames: dict[str, Artifact] = {}
    for artifact in gone:
        twins = (
            extra.name
            for digest in artifact.digests.values()
            for extra in by_digest[digest]
            if extra.name not in renames
            and compare(extra.measurement, artifact) is Comparison.AGREE
        )
        if name := next(twins, None):
            renames[name] = artifact
    return renames
