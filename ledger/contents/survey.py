"""What has been learnt about one archive so far, whatever its kind."""

import re
from collections import defaultdict

from msgspec import Struct, structs

from ledger.contents.limits import Problems
from ledger.contents.members import Measured
from ledger.contents.metadata import MAX_METADATA, is_metadata, package_of
from ledger.contents.paths import leads_outside, shown
from ledger.core.member_paths import PYPIRC, is_borrowed, is_credentials, is_fixture
from ledger.core.model import PLAIN_MODE, Member, escapes
from ledger.core.names.kinds import kind_of
from ledger.core.names.versions import version_order
from ledger.core.traits import Binary, Package, Traits

MAX_NOTED = 50
"""Of each kind of trait."""

_MODULE = re.compile(
    r"(.*?[^/.]+)\.(?:((?:cpython-|cp|pypy|graalpy|pyston-)\d[^./]*|abi3[^./]*)\.)?(so|pyd)"
)
_MAX_TEXTS = 8
_INDEX_SECTION = re.compile(rb"(?m)^\[[\w.-]+\]\s*?^(?:repository|index-servers|username)\b")
_PASSWORD = re.compile(rb"(?im)^[ \t#;]*password[ \t]*[:=]\s*[^\s\[]|://[^/\s]*:[^/\s]*@")
_NOT_BY_UMASK = 0o7755


class Contents(Struct, frozen=True):
    """Members in archive order. Unless `complete`, there are others, which could not be read."""

    members: tuple[Member, ...]
    problems: tuple[str, ...]
    complete: bool
    traits: Traits


class Survey:
    def __init__(self, *, is_wheel: bool) -> None:
        self.members: list[Member] = []
        self.problems = Problems()
        self.complete = True
        self.package: Package | None = None
        self.texts: dict[str, bytes] = {}
        """Of the members for which `wants_text` holds."""
        self._is_wheel = is_wheel
        self._outward_links: list[str] = []
        self._modules: defaultdict[str, list[Binary]] = defaultdict(list)
        self._programs: list[Binary] = []
        self._macos: dict[str, str] = {}

    def report(self, problem: str | None) -> None:
        if problem:
            self.problems.add(problem)

    def wants_text(self, path: str, size: int) -> bool:
        is_telling = path.endswith(PYPIRC) or (not self._is_wheel and is_metadata(path))
        return is_telling and size <= MAX_METADATA and len(self.texts) < _MAX_TEXTS

    def add(self, member: Member, measured: Measured) -> None:
        self.members.append(member)
        path, program = member.path, measured.program
        if not (program and program.machines) or is_fixture(path):
            return
        binary = Binary(program.format, program.machines, program.system, path=path)
        found = _MODULE.fullmatch(path) if self._is_wheel else None
        if found and (found[2] or found[3] == "pyd" or measured.clues):
            python = found[2] or (_linked_python(measured) if found[3] == "pyd" else "")
            self._modules[found[1]].append(structs.replace(binary, python=python))
        elif not is_borrowed(path):
            self._programs.append(structs.replace(binary, has_payload=program.has_payload))
        for machine, version in program.macos:
            self._macos[machine] = max(version, self._macos.get(machine, "0"), key=version_order)

    def note_link(self, path: str, target: bytes) -> None:
        if leads_outside(path, target.decode("utf-8", "backslashreplace")):
            self._outward_links.append(path)

    def contents(self, format: str) -> Contents:
        self._check_links()
        paths = [each.path for each in self.members]
        alike = {tuple(sorted(map(_kind, e))): e for e in reversed(self._modules.values())}
        programs = {_kind(each): each for each in reversed(self._programs)}
        named_so = (e.path for e in self.members if is_credentials(e.path) and self._has_secret(e))
        metadata = {path: text for path, text in self.texts.items() if is_metadata(path)}
        traits = Traits(
            format=format,
            package=self.package or package_of(metadata),
            modules=tuple(tuple(sorted(e)[:MAX_NOTED]) for _, e in sorted(alike.items()))[
                :MAX_NOTED
            ],
            programs=tuple(sorted(programs.values())[:MAX_NOTED]),
            has_archives=bool(programs and not alike) and any(map(_is_packed, paths)),
            macos=self._macos if self._is_wheel else {},
            credentials=tuple(sorted(named_so)[:MAX_NOTED]),
            same_but_for_case=_same_but_for_case(paths),
        )
        return Contents(tuple(self.members), self.problems.sentences(), self.complete, traits)

    def _has_secret(self, member: Member) -> bool:
        """Some projects commit a .pypirc that only lists their indexes."""
        text = self.texts.get(member.path, b"")
        is_list = _INDEX_SECTION.search(text) and not _PASSWORD.search(text)
        return member.type == "file" and member.size > 0 and not is_list

    def _check_links(self) -> None:
        """A link may point anywhere, as those of toolchains do, but nothing may lie beneath it."""
        if not self._outward_links:
            return
        # In sorted order, whatever lies beneath a folder comes straight after it.
        folders = {f"{link}/" for link in self._outward_links}
        beneath = None
        for path in sorted([*folders, *(member.path for member in self.members)]):
            if beneath and path.startswith(beneath):
                if path not in folders:
                    self.report(f"{shown(path)} escapes through the link {shown(beneath[:-1])}")
            elif path in folders:
                beneath = path


def file_member(path: str, measured: Measured, mode: int) -> Member:
    """A mode loses the bits that differ with the builder's umask. Windows states none."""
    unsigned = measured.program.unsigned if measured.program else None
    sha256 = measured.digests["sha256"]
    return Member(path, measured.size, "file", sha256, mode & _NOT_BY_UMASK or PLAIN_MODE, unsigned)


def path_problem(path: str) -> str | None:
    if not path:
        return "a member has no name"
    return f"{shown(path)} is a path that escapes the archive's folder" if escapes(path) else None


def duplicate(path: str) -> str:
    return f"{shown(path)} is a duplicate entry"


def _kind(binary: Binary) -> Binary:
    return structs.replace(binary, path="")


def _linked_python(measured: Measured) -> str:
    """`python3.dll` serves every version."""
    versions = [each.decode() for each in measured.clues]
    return f"cp{versions[0]}" if len(versions) == 1 and versions[0] not in ("3", "3t") else ""


def _is_packed(path: str) -> bool:
    """Packages of Python code are left aside: an interpreter carries them for itself."""
    return (kind_of(path) in ("zip", "tar", "deb") or path.endswith(".asar")) and not (
        is_fixture(path) or is_borrowed(path)
    )


def _same_but_for_case(paths: list[str]) -> tuple[str, ...]:
    if len(set(map(str.lower, paths))) == len(paths):
        return ()
    first: dict[str, str] = {}
    twins = ((first[e.lower()], e) for e in paths if first.setdefault(e.lower(), e) != e)
    return next(twins, ())
