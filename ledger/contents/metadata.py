"""What a package says of itself: wheels, sdists, and npm, conda and Debian packages."""

import re
from collections.abc import Mapping
from email.message import Message
from email.parser import HeaderParser
from functools import lru_cache

import msgspec
lazy from packaging.requirements import InvalidRequirement, Requirement
lazy from packaging.utils import canonicalize_name

from ledger.contents.limits import MIB
from ledger.core.traits import Package

MAX_METADATA = 4 * MIB
"""A larger one is passed over."""
MAX_FIELDS = 2000
_MAX_VALUE = 1000

_IN_TARBALL = re.compile(r"[^/]+/PKG-INFO|package/package\.json|info/index\.json|DEBIAN/control")
_BLANK_LINES = re.compile(rb"\n(?:\r?\n)+")
"""A tool that retags a wheel may append its tags after one."""
_END_OF_FIELDS = re.compile(rb"\n\r?\n")


class _Named(msgspec.Struct):
    name: str
    version: str
    subdir: object = None


def is_metadata(path: str) -> bool:
    """A wheel's is found beside its RECORD."""
    is_named_so = path.endswith(("PKG-INFO", ".json", "control"))
    return is_named_so and _IN_TARBALL.fullmatch(path) is not None


def package_of(texts: Mapping[str, bytes]) -> Package | None:
    """From the members that `is_metadata`. Several of them would belong to several packages."""
    if len(texts) != 1:
        return None
    ((path, text),) = texts.items()
    if path.endswith(".json"):
        try:
            named = msgspec.json.decode(text.decode("utf-8-sig", "replace"), type=_Named)
        except msgspec.DecodeError, RecursionError:
            return None
        if path.startswith("package/"):
            return _package("npm", named.name, named.version)
        return _package("conda", named.name, named.version, named.subdir)
    fields = _fields(text)
    if path == "DEBIAN/control":
        return _package("deb", fields["Package"], fields["Version"])
    return _package("sdist", fields["Name"], fields["Version"])


def wheel_package(metadata: bytes, wheel: bytes) -> Package:
    """What a wheel lacks stays empty, which no file's name agrees with."""
    fields = _fields(metadata)
    return Package(
        "wheel",
        _text(fields["Name"]),
        _text(fields["Version"]),
        tuple(sorted(set(_all(_fields(_BLANK_LINES.sub(b"\n", wheel)), "Tag")))),
        tuple(sorted(set(map(_requirement, _all(fields, "Requires-Dist"))))),
        ",".join(
            sorted(filter(None, _text(fields["Requires-Python"]).replace(" ", "").split(",")))
        ),
    )


def _package(
    kind: str, project: str | None, version: str | None, subdir: object = None
) -> Package | None:
    if not (project and version):
        return None
    return Package(kind, _text(project), _text(version), subdir=_text(subdir))


def _fields(text: bytes) -> Message:
    end = _END_OF_FIELDS.search(text)
    return _parsed(text[: end.start()] if end else text)


@lru_cache(maxsize=4)
def _parsed(fields: bytes) -> Message:
    """The wheels of a release have the same, and a licence's text in them takes long to parse."""
    return HeaderParser().parsestr(fields.decode("utf-8-sig", "replace"))


def _all(fields: Message, name: str) -> list[str]:
    return [_text(each) for each in fields.get_all(name, [])[:MAX_FIELDS]]


def _text(value: object) -> str:
    return " ".join(str(value or "").replace("\0", " ").split())[:_MAX_VALUE]


@lru_cache(maxsize=MAX_FIELDS)
def _requirement(text: str) -> str:
    """In one spelling, since each build tool has its own."""
    try:
        requirement = Requirement(text)
    except InvalidRequirement, RecursionError:
        return text
    requirement.name = canonicalize_name(requirement.name)
    if requirement.url:  # It may hold a login.
        requirement.url = re.sub(r"(?<=//)[^/]*@|\?.*", "", requirement.url)
    return str(requirement)
