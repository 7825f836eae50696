"""Recognising an absent artifact's bytes among the files that were not recorded."""

from collections import defaultdict
from collections.abc import Sequence

from ledger.core.artifacts import Artifact
from ledger.core.digests import Comparison, compare
from ledger.core.errors import LedgerError
from ledger.core.model import Claim
from ledger.operations.shared.context import Fetcher
from ledger.operations.shared.examine import Examined, examine
from ledger.sources.protocol import Offer


def measure_candidates(
    gone: Sequence[Artifact], extras: Sequence[Offer], fetcher: Fetcher
) -> list[Examined]:
    """Downloads only those of `extras` whose size allows them to be one of `gone`."""
    if not (gone and extras):
        return []
    sizes = {artifact.size for artifact in gone}
    algorithms = {algorithm for artifact in gone for algorithm in artifact.digests}
    bound = Claim("", None if None in sizes else max(size or 0 for size in sizes))

    def measure(offer: Offer) -> Examined | None:
        try:
            return examine(offer, fetcher.http, algorithms, bound)
        except LedgerError:
            return None  # It stays unexpected, and the artifact missing.

    candidates = [
        (offer, offer)
        for offer in extras
        if None in sizes or offer.claim.size is None or offer.claim.size in sizes
    ]
    with fetcher.each("Other files", measure, candidates) as outcomes:
        return [examined for examined in outcomes if examined]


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
