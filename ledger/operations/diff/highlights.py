"""What a release manager should see before signing: how a release differs from the one before."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec import Struct

from ledger.contents.changes import compare_members, is_sharp
from ledger.core.artifacts import Artifact
from ledger.core.model import Member, Members, Release, describe_variant, plural, some_of
from ledger.core.names.pairing import pair_up
from ledger.core.names.variants import is_sidecar
from ledger.core.names.versions import predecessors, version_order
from ledger.core.names.wheel_tags import floors_of
from ledger.judge.build.mislabelled import demands_of
from ledger.judge.verdict import Verdict

MAX_MEMBERS_COMPARED = 200_000

_LIBRARY = re.compile(r"\.(?:so(?:\.[\d.]+)?|dylib|pyd|dll|a|node)\Z")
_NO_PACKAGE = (".dist-info", ".data", ".libs")
_SYSTEMS = {"glibc": "glibc", "musl": "musl", "macos": "macOS"}


class _File(Struct, frozen=True):
    artifact: Artifact
    version: str | None

    @property
    def name(self) -> str:
        return self.artifact.name

    @property
    def variant(self) -> dict[str, str]:
        return self.artifact.variant


def highlights(verdict: Verdict) -> tuple[str | None, tuple[str, ...]]:
    """The version before this one, if any, and a line for each change. The ledger must be open."""
    release, judge = verdict.release, verdict.judge
    for version in predecessors(release.version, judge.past.versions(release.project)):
        earlier = judge.inventory(Release(release.project, version))
        if old := [
            _File(each, version) for each in earlier.deliverables(verdict.terms.plan.ignore)
        ]:
            new = [_File(each, release.version) for each in verdict.building.artifacts]
            lines = (*_variants(old, new), *_of_pairs(old, new, verdict.inventory.history.members))
            return version, lines
    return None, ()


def _variants(old: Sequence[_File], new: Sequence[_File]) -> Iterator[str]:
    before, after = (
        {describe_variant(e.variant) for e in side if e.variant and not is_sidecar(e.name)}
        for side in (old, new)
    )
    for how, variants in (("gained", after - before), ("lost", before - after)):
        if variants:
            yield f"{plural(len(variants), 'variant')} {how}: {some_of(variants, 3)}"


def _of_pairs(old: Sequence[_File], new: Sequence[_File], members: Members) -> Iterator[str]:
    """A change that many files share is one line."""
    where: dict[str, list[str]] = defaultdict(list)
    room, leaps = MAX_MEMBERS_COMPARED, []
    for before, after in ((a.artifact, b.artifact) for a, b in pair_up(old, new)[0]):
        if before.sha256 == after.sha256 and before.name == after.name:
            continue
        changes = [*_floors(before, after), *_dependencies(before, after)]
        if room <= 0:
            changes.append("too many members to compare here; ledger diff has them")
        elif (had := members(before.sha256 or "")) and (has := members(after.sha256 or "")):
            room -= len(had) + len(has)
            changes += _members(had, has, is_wheel=after.name.endswith(".whl"))
        for each in changes:
            where[each].append(after.name)
        if is_sharp(before.size, after.size):
            leaps.append(((after.size or 0) / (before.size or 1), before, after))
    for change, names in where.items():
        yield f"{change} ({_files(names)})"
    for verb, pick, alike in (
        ("grew", max, [each for each in leaps if each[0] > 1]),
        ("shrank", min, [each for each in leaps if each[0] < 1]),
    ):
        if alike:
            _, before, after = pick(alike, key=lambda each: each[0])
            others = f", and {plural(len(alike) - 1, 'other')} {verb} too" if alike[1:] else ""
            yield f"size: {after.name} {verb} from {before.size:,} to {after.size:,} bytes{others}"


def _files(names: Sequence[str]) -> str:
    return names[0] if len(names) == 1 else f"{plural(len(names), 'file')}, such as {names[0]}"


def _floors(before: Artifact, after: Artifact) -> Iterator[str]:
    had = floors_of(before.name)
    for system, version in floors_of(after.name).items():
        if system in had and version_order(version) > version_order(had[system]):
            yield f"the {_SYSTEMS[system]} floor rose from {had[system]} to {version}"


def _dependencies(before: Artifact, after: Artifact) -> Iterator[str]:
    old, new = (each.traits and each.traits.package for each in (before, after))
    if old and new:
        had, has = demands_of(old), demands_of(new)
        for how, demands in (("added", has - had), ("dropped", had - has)):
            if demands:
                yield f"dependencies {how}: {some_of(demands, 4)}"


def _members(old: Sequence[Member], new: Sequence[Member], *, is_wheel: bool) -> Iterator[str]:
    changes, paths = compare_members(old, new), {each.path: each for each in new}
    added = [paths[each.path] for each in changes if each.change == "added"]
    removed = {each.path for each in changes if each.change == "removed"}
    found = {
        "package gone": _packages(old) - _packages(new) if is_wheel else set(),
        "new .pth file": {each.path for each in added if each.path.endswith(".pth")},
        "new program": {each.path for each in added if _is_program(each)},
        "program gone": {each.path for each in old if each.path in removed and _is_program(each)},
        "no longer executable": {
            each.path
            for each in changes
            if each.old_mode
            and _may_run(int(each.old_mode, 8))
            and not _may_run(paths[each.path].mode)
            if not _LIBRARY.search(each.path)
        },
    }
    return (f"{what}: {some_of(names, 3)}" for what, names in found.items() if names)


def _packages(members: Sequence[Member]) -> set[str]:
    """What a wheel puts at the top of site-packages, and the packages directly below that."""
    found = set()
    for each in members:
        top, *rest = re.sub(r"^[^/]+\.data/(?:pure|plat)lib/", "", each.path).split("/")
        if rest and not top.endswith(_NO_PACKAGE):
            found |= {top, *([f"{top}.{rest[0]}"] if rest[1:] == ["__init__.py"] else [])}
        elif not rest and top.endswith((".py", ".so", ".pyd")):
            found.add(top.partition(".")[0])
    # A compiler names its runtime module by a hash.
    return {
        each for each in found if each.replace(".", "_").isidentifier() and "__mypyc" not in each
    }


def _may_run(mode: int | None) -> bool:
    return bool((mode or 0) & 0o111)


def _is_program(member: Member) -> bool:
    is_runnable = _may_run(member.mode) or member.path.lower().endswith(".exe")
    return is_runnable and not _LIBRARY.search(member.path)
