"""The commands that adopt unrecorded versions."""

from collections.abc import Iterator, Sequence

from ledger.core.model import Release, plural
from ledger.core.names.globs import VERSION_MARK
from ledger.operations.record.adopting import adopting_command, first_built, is_of_the_past
from ledger.operations.watch.hosts import Host, Shelf
from ledger.sources.resolve import fill_in
from ledger.sources.versions import template_for_all
from ledger.store.reader import Reader

_NAMING_RELEASES = ("pypi:", "crate:", "npm:", "conda:")
"""The sources for which `collect` needs no --release."""


def adoption_advice(
    host: Host, shelves: Sequence[Shelf], store: Reader | None, *, has_other_strangers: bool
) -> Iterator[str]:
    first = first_built(store, host.project) if store else None
    versions = [each.release.version for each in shelves]
    later = [each for each in versions if not is_of_the_past(each, first)]
    if count := len(versions) - len(later):
        older = f", older than {first}" if first else ""
        also = " First end the alarms about later ones, which this adopts too." if later else ""
        if has_other_strangers:
            also = " First end the other alarms, since this adopts those files too."
        yield (
            f"{host.called} lists {plural(count, 'version')} of {host.project} that the ledger "
            f"lacks{older}.{also} If all are yours, from before the ledger: "
            f"{_command(host, None)}"
        )
    for version in later:
        yield (
            f"{host.project}@{version} at {host.called} was not built here, though {first} was. "
            "A token may have been stolen. Only if you know who uploaded it: "
            f"{_command(host, version)}"
        )


def _command(host: Host, version: str | None) -> str:
    """Without a `version`, for all of them."""
    source, release = host.template, Release(host.written or host.project, version or VERSION_MARK)
    short = source.removesuffix(VERSION_MARK).rstrip("=@:")
    is_named = template_for_all(short) == source and source.startswith(_NAMING_RELEASES)
    spec = fill_in(source, release) if version else short if is_named else source
    index = host.open("0").index
    return adopting_command(spec, None if is_named else release, index, (), host.ignore)
