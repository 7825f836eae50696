"""Proving that two files are the same but for a code signature, without the bytes of either."""

import re
from collections.abc import Iterable, Sequence

from msgspec import Struct

from ledger.core.artifacts import Artifact
from ledger.core.entries import Record
from ledger.core.formats import COMPRESSIONS
from ledger.core.model import Member, Members
from ledger.core.traits import Traits

SIGNATURE_ALONE = "only the code signature differs"

_SEAL = re.compile(r"(?:^|/)(?:_CodeSignature|Contents)/CodeResources\Z|\A\.signature\.p7s\Z")
"""Signatures that are members: an Apple bundle's, its stapled ticket, and a NuGet package's."""
_RECORD = re.compile(r"[^/]+\.dist-info/RECORD")


class Looked(Struct, frozen=True):
    """What is known of one file's inside. `members` is None unless all were read."""

    traits: Traits | None
    members: Sequence[Member] | None
    is_sound: bool


def looked_at(artifact: Artifact, members: Members) -> Looked:
    return Looked(artifact.traits, members(artifact.sha256 or ""), not artifact.problems)


def before_signing(records: Iterable[Record], sha256: str | None) -> set[str]:
    """The SHA-256 of each file that this one replaced with only its code signature changed."""
    links = (e.replaces for e in records if e.replaces and e.digests.get("sha256") == sha256)
    return {each.sha256 for each in links if each.signature_only}


def differ_in_signature_alone(old: Looked, new: Looked) -> bool:
    """For two files with different bytes. It says nothing of whether a signature is valid."""
    if not (old.traits and new.traits and old.is_sound and new.is_sound):
        return False
    if old.members is None or new.members is None:
        return old.traits.unsigned is not None and old.traits.unsigned == new.traits.unsigned
    # Any other start is a launcher before the archive, which no member covers.
    if {old.traits.format, new.traits.format} - {"zip", "tar", *COMPRESSIONS}:
        return False
    # A sound wheel's RECORD follows from its other members.
    is_wheel = bool(old.traits.package and old.traits.package.kind == "wheel")
    before, after = (
        {e.path: e for e in side if not (is_wheel and _RECORD.fullmatch(e.path))}
        for side in (old.members, new.members)
    )
    return before != after and all(
        _SEAL.search(path) or _is_same_program(before.get(path), after.get(path))
        for path in before.keys() | after.keys()
    )


def _is_same_program(old: Member | None, new: Member | None) -> bool:
    if not (old and new):
        return False
    is_same = old.sha256 == new.sha256 or (old.unsigned and old.unsigned == new.unsigned)
    return bool(is_same) and (old.type, old.mode) == (new.type, new.mode)
