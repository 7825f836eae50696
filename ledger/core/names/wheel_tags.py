"""What the tags of a wheel promise: which Pythons, and how old a system."""

import re
from functools import lru_cache

from ledger.core.names.versions import version_order
from ledger.core.names.wheels import tags_of, wheel_fields

_OLD_SPELLINGS = {"1": "_2_5", "2010": "_2_12", "2014": "_2_17"}
_FLOORS = {"manylinux": "glibc", "musllinux": "musl", "macosx": "macos"}


@lru_cache(maxsize=4096)
def canonical_tags(text: str) -> frozenset[str]:
    """As `tags_of`, with one spelling for each manylinux platform."""
    return frozenset(
        re.sub(r"(?<=manylinux)(1|2010|2014)(?=_)", lambda old: _OLD_SPELLINGS[old[1]], str(tag))
        for tag in tags_of(text)
    )


def floors_of(name: str) -> dict[str, str]:
    """The oldest glibc, musl or macOS that a wheel's tags admit."""
    floors: dict[str, str] = {}
    wheel = wheel_fields(name)
    for tag in canonical_tags(wheel.tags) if wheel else ():
        if found := re.search(rf"-({'|'.join(_FLOORS)})_(\d{{1,9}})_(\d{{1,9}})_", tag):
            system, version = _FLOORS[found[1]], f"{found[2]}.{found[3]}"
            floors[system] = min(version, floors.get(system, version), key=version_order)
    return floors
