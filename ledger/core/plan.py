"""The plan: what `ledger.toml` demands of one release, in the form in which it is recorded."""

from msgspec import Struct

from ledger.core.clock import DAY
from ledger.core.signers import Signer

DEFAULT_MAX_AGE = 30 * DAY

ALLOWABLE = (
    *("project", "version", "wheel-tags", "extension-modules", "program", "file-type"),
    *("dependencies", "checksums", "credentials"),
)
"""The rules that hold unless `allow` names them."""

Conditions = dict[str, tuple[str, ...]]
"""Each key must meet one of its conditions."""


class Block(Struct, frozen=True, omit_defaults=True):
    """A cross product of axes."""

    axes: dict[str, tuple[str, ...]]
    when: Conditions = {}
    origin: str = "an expect block"
    """The file and key that it was read from, for messages."""


class PlannedLocation(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """`address` is where this release should be. Without one, `problem` says why there is none."""

    name: str
    source: str
    """As written, with its index. It is the same for every release, and names the host."""
    address: str | None = None
    problem: str | None = None
    only: str | None = None
    """Where the address is that of one file, its name."""
    include: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    when: Conditions = {}
    max_age: int = DEFAULT_MAX_AGE
    attested: bool = False
    max_size: int | None = None


class Plan(Struct, frozen=True, kw_only=True, omit_defaults=True):
    expect: tuple[Block, ...] = ()
    ignore: tuple[str, ...] = ()
    unpublished: tuple[str, ...] = ()
    forbid: tuple[str, ...] = ()
    floor: dict[str, str] = {}
    allow: tuple[str, ...] = ()
    signers: tuple[Signer, ...] = ()
    locations: tuple[PlannedLocation, ...] = ()
