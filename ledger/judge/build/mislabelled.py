"""Files that are not what their names say."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from packaging.utils import canonicalize_name

from ledger.core.artifacts import Artifact
from ledger.core.formats import OTHER, TEXT, belies, describe_format, suffix_of
from ledger.core.model import some_of
from ledger.core.names.variants import variant_of
from ledger.core.names.versions import release_of, same_version
from ledger.core.names.wheel_tags import canonical_tags
from ledger.core.names.wheels import tags_of, wheel_fields
from ledger.core.traits import Package, Traits
from ledger.judge.build.binaries import module_objection, program_objection

Objection = tuple[str, str]
"""A rule, and how the file breaks it."""

_NUMBERS = re.compile(r"(?:\d+(?::|%3a))?v?(\d{1,20}(?:\.\d{1,20})+)", re.IGNORECASE)


def objections_to(artifact: Artifact, traits: Traits) -> Iterator[Objection]:
    """What the file shows by itself. A wrapper's name is an upload's, and no file's."""
    name = artifact.name
    if artifact.size and not artifact.is_wrapper and _is_of_another_kind(artifact, traits.format):
        suffix = suffix_of(name.rpartition("/")[2])
        promise = f", which no .{suffix} file is" if suffix else ""
        yield "file-type", f"it is {describe_format(traits.format)}{promise}"
    if traits.package and not artifact.is_wrapper:
        yield from _against_metadata(name, traits.package)
    if objection := module_objection(name, traits):
        yield "extension-modules", objection
    elif objection := program_objection(name, traits):
        yield "program", objection


def differing_dependencies(artifacts: Sequence[Artifact]) -> Iterator[tuple[Artifact, str]]:
    """Installers read one wheel's metadata for all platforms. The odd ones out are named."""
    groups: defaultdict[object, list[tuple[Artifact, Package]]] = defaultdict(list)
    for each in artifacts:
        package = each.traits and each.traits.package
        if package and package.kind == "wheel" and package.project:
            label = each.variant.get("variant")
            groups[canonicalize_name(package.project), package.version, label].append(
                (each, package)
            )
    for wheels in groups.values():
        counts = Counter(demands_of(package) for _, package in wheels)
        usual = counts.most_common(1)[0][0]
        example = next(each.name for each, package in wheels if demands_of(package) == usual)
        for each, package in wheels if len(counts) > 1 else ():
            if (own := demands_of(package)) != usual:
                parts = {"demands": own - usual, "does not demand": usual - own}
                how = "; and ".join(f"{verb} {some_of(e, 3)}" for verb, e in parts.items() if e)
                yield each, f"unlike {example}, it {how}"


def demands_of(package: Package) -> frozenset[str]:
    python = [f"Python {package.requires_python}"] if package.requires_python else []
    return frozenset([*package.requires, *python])


def _is_of_another_kind(artifact: Artifact, format: str) -> bool:
    """A damaged archive of no known format is a `bad-archive` already, and not reported twice."""
    is_damaged = artifact.problems and format in (TEXT, OTHER)
    # Maven repositories have `.exe` for the programs of every system, as in `osx-x86_64.exe`.
    is_mavens = format in ("elf", "mach-o") and suffix_of(artifact.name) == "exe"
    is_mavens = is_mavens and variant_of(artifact.name).get("os", "windows") != "windows"
    return belies(artifact.name, format) and not (is_damaged or is_mavens)


def _against_metadata(name: str, package: Package) -> Iterator[Objection]:
    file_name = name.rpartition("/")[2]
    named = release_of(name) if package.kind in ("wheel", "sdist") else None
    if package.kind == "wheel" and not (package.project and package.version):
        yield "project", "its METADATA is absent, or names no project and version"
    elif named and named.project != canonicalize_name(package.project):
        yield "project", f"its metadata is that of {package.project}, not {named.written}"
    elif _states_other_version(file_name, named.version if named else None, package):
        yield "version", f"its metadata is that of version {package.version}"
    if package.kind == "wheel" and (wheel := wheel_fields(name)):
        stated = {tag for each in package.tags for tag in canonical_tags(each)}
        if tags_of(wheel.tags) and stated != canonical_tags(wheel.tags):
            yield "wheel-tags", f"its WHEEL file has the tags: {some_of(package.tags) or 'none'}"


def _states_other_version(file_name: str, version: str | None, package: Package) -> bool:
    if version is not None:
        spelt = re.sub(r"[^\w.]+", "_", package.version)
        return not any(same_version(version, each) for each in (package.version, spelt))
    # Outside Python each packager spells revisions in its own way, so only the numbers count.
    project = re.sub(r"[-_./]", "[-_.]", re.sub(r"[^\w./-]", "", package.project))
    after = re.match(rf"(?:{project}|{project.rpartition('[-_.]')[2]})[-_]", file_name, re.I)
    stated, own = after and _NUMBERS.match(file_name, after.end()), _NUMBERS.match(package.version)
    return bool(stated and own and not same_version(stated[1], own[1]))
