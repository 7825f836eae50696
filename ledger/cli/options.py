"""Options that several commands share, and the parsing of their values."""

from dataclasses import dataclass, replace
from typing import Annotated, TypedDict

from typer import Argument, Option

import ledger
from ledger.cli.parsing import OptionGroup
from ledger.core.clock import parse_duration
from ledger.core.errors import LedgerError
lazy from ledger import Network

ReleaseArgument = Annotated[str, Argument(metavar="RELEASE", help="PROJECT@VERSION.")]
ReleaseArguments = Annotated[
    list[str] | None, Argument(metavar="RELEASE", help="PROJECT@VERSION, one or more.")
]
ReleaseOption = Annotated[str | None, Option("--release", metavar="R", help="PROJECT@VERSION.")]
Labels = Annotated[
    list[str] | None, Option("--label", metavar="K=V", help="Describe the variant, as in cuda=13.")
]
Include = Annotated[
    list[str] | None, Option("--include", metavar="GLOB", help="Take only files whose names match.")
]
Receipt = Annotated[
    str | None,
    Option(
        "--receipt",
        metavar="DIR",
        help="Write a receipt to merge later, and leave the ledger alone.",
    ),
]
Variables = Annotated[
    list[str] | None,
    Option("--var", metavar="K=V", help="Set a variable that the matrix in ledger.toml uses."),
]
Commit = Annotated[
    str | None,
    Option("--commit", metavar="SHA", help="Every artifact must be built from this commit."),
]
SelectingCommit = Annotated[
    str | None,
    Option(
        "--commit",
        metavar="SHA",
        help="Every artifact must be built from this commit. "
        "With no RELEASE: every release that was built from it.",
    ),
]
BuiltFrom = Annotated[
    str | None,
    Option("--commit", metavar="SHA", help="Every release that was built from this commit."),
]
Reason = Annotated[str, Option("--reason", metavar="TEXT", help="Why. Auditors will read it.")]
TrustedRoot = Annotated[
    str | None,
    Option("--trusted-root", metavar="FILE", help="Trust this Sigstore root, not the public one."),
]
Offline = Annotated[bool, Option("--offline", help="Use the cached Sigstore root, and fetch none.")]
Timeout = Annotated[
    str | None,
    Option("--timeout", metavar="DURATION", help="How long a host may be silent. Default: 20s."),
]
Revoke = Annotated[bool, Option("--revoke", help="Undo an earlier decision.")]
By = Annotated[
    str | None, Option("--by", metavar="WHO", help="Who does this. Default: the CI or git user.")
]


@dataclass(frozen=True)
class Common(OptionGroup):
    db: Annotated[
        str | None, Option("--db", metavar="FILE", help="Default: $LEDGER_DB, else ledger.db.")
    ] = None
    config: Annotated[
        str | None, Option("--config", metavar="FILE", help="Default: the nearest ledger.toml.")
    ] = None
    json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False


@dataclass(frozen=True)
class Indexes(OptionGroup):
    index_url: Annotated[
        str | None, Option("--index-url", metavar="URL", help="The Python index for pypi: sources.")
    ] = None
    crate_index: Annotated[
        str | None,
        Option("--crate-index", metavar="URL", help="The sparse index for crate: sources."),
    ] = None

    @property
    def network(self) -> Network:
        return Network(self.index_url, self.crate_index)


@dataclass(frozen=True)
class Transfers(OptionGroup):
    timeout: Timeout = None
    connections: Annotated[
        str | None, Option("--connections", metavar="N", help="Downloads at a time. Default: 64.")
    ] = None

    @property
    def network(self) -> Network:
        usual = Network()
        if self.connections is not None and not self.connections.isdecimal():
            raise LedgerError(f"--connections {self.connections} is not a number, such as 8")
        return ledger.Network(
            timeout=parse_duration(self.timeout, "--timeout") if self.timeout else usual.timeout,
            connections=int(self.connections or usual.connections),
        )


@dataclass(frozen=True)
class Hosts(Transfers, Indexes):
    @property
    def network(self) -> Network:
        return replace(super().network, index_url=self.index_url, crate_index=self.crate_index)


class TrustKeywords(TypedDict):
    key: str | None
    identity: str | None
    issuer: str | None
    trusted_root: str | None
    offline: bool


@dataclass(frozen=True)
class Trusting(OptionGroup):
    key: Annotated[str | None, Option("--key", metavar="PUB", help="The signer's public key.")] = (
        None
    )
    identity: Annotated[
        str | None, Option("--identity", metavar="I", help="The keyless signer's exact identity.")
    ] = None
    issuer: Annotated[
        str | None, Option("--issuer", metavar="URL", help="The OIDC issuer of that identity.")
    ] = None
    trusted_root: TrustedRoot = None
    offline: Offline = False

    @property
    def keywords(self) -> TrustKeywords:
        return TrustKeywords(
            key=self.key,
            identity=self.identity,
            issuer=self.issuer,
            trusted_root=self.trusted_root,
            offline=self.offline,
        )


def key_values(items: list[str] | None, flag: str) -> dict[str, str]:
    values: dict[str, str] = {}
    for item in items or ():
        key, equals, value = item.partition("=")
        if not (key and equals):
            raise LedgerError(f"{flag} {item} is not KEY=VALUE")
        if values.setdefault(key, value) != value:
            raise LedgerError(f"{flag} gives {key} two values. Keep one")
    return values


def one_or_several(releases: list[str] | None) -> str | list[str] | None:
    """One release is passed as itself, which gives the result for one."""
    return releases[0] if releases and len(releases) == 1 else releases


def at_most_one(values: list[str] | None, flag: str) -> str | None:
    """For a decision, where letting the last value win would quietly drop the others."""
    if len(set(values or ())) > 1:
        raise LedgerError(f"{flag} is given more than once. Run the command once for each")
    return values[0] if values else None


def one_of(value: str, choices: tuple[str, ...], flag: str) -> str:
    if value.lower() not in choices:
        raise LedgerError(f"{flag} {value} is not known. Choose from: {', '.join(choices)}")
    return value.lower()
