"""Releases, and what is said or known about their files."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Literal

from msgspec import Struct
from packaging.utils import canonicalize_name

from ledger.core.addresses import conceal_typed
from ledger.core.errors import LedgerError

AXES = ("os", "arch", "libc", "python", "cuda")
MAX_NAME_LENGTH = 4096
PLAIN_MODE = 0o644

_ESCAPING = re.compile(r"\A(?:[A-Za-z]:)?[/\\]|(?:\A|[/\\]|\A[A-Za-z]:)\.\.(?:[/\\]|\Z)")
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


@dataclass(frozen=True, order=True)
class Release:
    """`PROJECT@VERSION`. The project is normalised as Python's packaging does it."""

    project: str
    version: str
    written: str = field(default="", init=False, repr=False, compare=False)
    """The project's name before that."""

    def __post_init__(self) -> None:
        if not isinstance(self.project, str):
            raise LedgerError(f"a project must be text, not {type(self.project).__name__}")
        object.__setattr__(self, "written", self.project)
        object.__setattr__(self, "project", canonicalize_name(self.project))

    def __str__(self) -> str:
        # conda's `_mutex` is normalised to `-mutex`, which a command would take for an option.
        project = f"_{self.project[1:]}" if self.project.startswith("-") else self.project
        return f"{project}@{self.version}"

    @classmethod
    def parse(cls, text: str | Release) -> Release:
        """A `Release` is held to the same rules as text, since a program may have made it."""
        given = text.version if isinstance(text, Release) else text
        if not isinstance(given, str):  # As a number, version 1.10 would be 1.1.
            raise LedgerError(f"a release or version must be text, not {type(given).__name__}")
        if isinstance(text, Release):
            text = f"{text.written}@{text.version}"
        # A project may begin with "@", as npm's scoped packages do.
        parts = re.fullmatch(r"(.[^@]*)@(.+)", storable(text, "the release").strip())
        if "://" in text or conceal_typed(text) != text:
            raise LedgerError("an address is not a release. Write PROJECT@VERSION, as in demo@1.2")
        if not parts:
            raise LedgerError(f"{text!r} is not a release. Write PROJECT@VERSION, as in demo@1.2.0")
        return cls(parts[1], parts[2])


class Claim(Struct, frozen=True, gc=False):
    """What a listing or a host says about one file.

    `digests` maps hashlib's names to lower-case hex. `size` is exact or None. `details` holds
    whatever else was said, as text: `size_shown`, `yanked`, or what a format needs to be
    written back.
    """

    name: str
    size: int | None = None
    digests: dict[str, str] = {}
    url: str | None = None
    details: dict[str, str] = {}


class Member(Struct, frozen=True, gc=False):
    """A file inside an archive. A link's size and digest are those of its target's name.

    `mode` is None where format 1 recorded it. `unsigned` is a digest that code signing keeps.
    """

    path: str
    size: int
    type: Literal["file", "symlink", "hardlink", "other"]
    sha256: str
    mode: int | None = PLAIN_MODE
    unsigned: str | None = None


Members = Callable[[str], Sequence[Member] | None]
"""Gives those of the archive with a SHA-256, if all of them are known."""


class BuildInput(Struct, frozen=True, omit_defaults=True):
    """One thing that a build was made from, named by its package URL."""

    purl: str
    name: str
    version: str | None = None
    digests: dict[str, str] = {}


class Build(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Where artifacts came from. What is not known is None."""

    system: str | None = None
    repository: str | None = None
    commit: str | None = None
    dirty: bool = False
    run: str | None = None
    attempt: int | None = None
    job: str | None = None
    toolchain: str | None = None
    image: str | None = None
    build_passed: bool | None = None
    tests_passed: bool | None = None
    inputs: tuple[BuildInput, ...] = ()


def storable(text: str, what: str) -> str:
    """`text` itself, unless JSON and SQLite could not hold it exactly."""
    if _UNSTORABLE.search(text):
        raise LedgerError(f"{what} {text!a} is not valid UTF-8 text, or holds a NUL. Rename it")
    if len(text) > MAX_NAME_LENGTH:
        raise LedgerError(f"{what} {text[:60]!a}... is over {MAX_NAME_LENGTH:,} characters long")
    return text


def escapes(name: str) -> bool:
    """Whether a name, taken as a path on any system, would lead out of its folder."""
    might = ".." in name or ":" in name or name.startswith(("/", "\\"))
    return might and _ESCAPING.search(name) is not None


def describe_variant(variant: dict[str, str]) -> str:
    """`os=linux arch=x86_64 python=3.12`: the axes in their usual order, then the labels."""
    keys = [*(axis for axis in AXES if axis in variant), *sorted(variant.keys() - set(AXES))]
    return " ".join(f"{key}={variant[key]}" for key in keys)


def plural(count: int, noun: str) -> str:
    ending = "es" if noun.endswith("tch") else "s"
    return f"{count:,} {noun}{'' if count == 1 else ending}"


def some_of(names: Collection[str], most: int = 5) -> str:
    """The first few names, and how many more there are."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(sorted(names)[:most]) + more


def required_text(text: str, flag: str) -> str:
    if not text.strip():
        raise LedgerError(f"{flag} is empty. Auditors will read it: say why")
    return storable(text, flag)
