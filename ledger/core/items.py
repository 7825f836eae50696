"""The kinds of item in the lists that entries cite. This is the stored format: docs/formats.md.

An item holds no time, so one that comes up again is stored only once.
"""

from typing import Literal

from msgspec import Struct

from ledger.core.entries import Count, Hex
from ledger.core.model import PLAIN_MODE

ABSENT = "absent"
"""The outcome for a name that was asked for, was not there, and was not meant to be."""


class MemberItem(Struct, frozen=True, omit_defaults=True, gc=False):
    name: str
    size: Count
    type: Literal["file", "symlink", "hardlink", "other"]
    sha256: str
    mode: Count = PLAIN_MODE
    unsigned: Hex | None = None


class Sighting(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    """One name at one location. `sha256` and `size` are those of the artifact that was sought.

    Without an `outcome` of its own, it has the outcome and message of its visit.
    """

    name: str
    sha256: Hex | None = None
    size: Count | None = None
    outcome: str | None = None
    served_sha256: Hex | None = None
    """Left out for a match."""
    served_size: Count | None = None
    message: str | None = None
    yanked: str | None = None
    document: bool = False
    """One of the three exported files, and no artifact."""

    @property
    def is_check(self) -> bool:
        """False for what is neither an artifact nor a fault. The view `checks` leaves that out."""
        return self.outcome != ABSENT and not (self.document and self.outcome == "ok")


class Visit(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    """One release at one location. `list` holds its sightings."""

    project: str
    version: str
    location: str
    list: Hex
    outcome: str = "ok"
    message: str | None = None
    listed: bool = False
    """The location was listed in full, so it had no strangers but those with a sighting."""
    partial: bool = False
    """It was asked for only a part of the release, as the URL of one file is."""
    draft: bool = False
    configured: bool = False
    listing_only: bool = False
    """Only the listing was read. A file that it lists as recorded has no sighting."""
