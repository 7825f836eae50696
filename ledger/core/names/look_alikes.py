"""Files that are named like a build, and must never stand in for one."""

import re
from collections.abc import Sequence

from ledger.core.names.variants import accompanied_by, is_sidecar, variant_of
from ledger.core.names.versions import companions_among, under_project

UPLOAD_ATTESTATION = ".publish.attestation"
"""The publishing action writes one beside each file, and the index does not serve it as a file."""

_SUFFIXES = (".log", ".log.gz", ".log.txt", ".yml", ".yaml")
_BY_PRODUCT = re.compile(
    r"\.(?:pdb|debug|dbg|dwp|sym|map|ddeb|part|partial|tmp|crdownload|torrent)(?:\.(?:gz|xz|zst))?$"
    r"|[-_.](?:dsyms?|pdbs?|symbols|dbgsym|debuginfo|debugsource)(?=\.[a-z.]+$|[-_]\d|$)",
    re.IGNORECASE,
)
_TEXT = re.compile(r"\.(?:txt|md|html|jsonl?|xml|csv)$", re.IGNORECASE)
_DOCUMENT_SUFFIXES = (".txt", ".json", ".jsonl", ".xml", ".zip", ".csv", ".list", ".out")
_ABOUT_BUILDS = re.compile(
    r"(?<![a-z])(?:logs?|buildlog|(?:sha\d*|md5|b[23]|blake\w*|check)sums?|sha(?:256|512)|hashes"
    r"|digests|sboms?|spdx|cyclonedx|signatures?|attestations?|provenance|appcast)(?![a-z])",
    re.IGNORECASE,
)
_FEED = re.compile(
    r"^(?:latest|updates?|releases)(?:[-_.][\w.-]*)?\.(?:json|xml)$|^RELEASES(?:-[\w-]+)?$"
    r"|^(?:(?:sha\d*|md5|b[23]|check)sums?)(?:[-_][\w.-]+)?$",
    re.IGNORECASE,
)


def look_alikes(artifacts: Sequence[tuple[str, dict[str, str]]], project: str) -> dict[str, str]:
    """Each name that is no build of the project, with the name of a build that it resembles.

    These are checksums, signatures, attestations, SBOMs, logs, update feeds, debug symbols, half
    downloads, texts about a platform, and other projects' packages.
    """
    resembled = {name: other for name, _ in artifacts if (other := _resembled_by(name)) is not None}
    # A tarball with a system is a build, though `demo-macos-1.0.tar.gz` reads as another project.
    packages = (name for name, variant in artifacts if "os" not in variant or name.endswith(".whl"))
    companions = companions_among(packages, project) if project else ()
    return resembled | {name: under_project(name, project) for name in companions}


def _resembled_by(name: str) -> str | None:
    if name.endswith(".whl"):
        return None
    if is_sidecar(name):
        return accompanied_by(name)
    file_name = name.rpartition("/")[2]
    lower = file_name.lower()
    if lower.endswith(_SUFFIXES) or _FEED.search(file_name):
        return _without_what_tells(name)
    if _BY_PRODUCT.search(file_name):
        return _BY_PRODUCT.sub("", name)
    if _TEXT.search(file_name) and variant_of(name):
        return _TEXT.sub("", _without_what_tells(name))
    # `log-viewer-1.0-linux.zip` is a build, and `demo-1.0-linux-logs.zip` is not.
    stem = lower.rpartition(".")[0] if lower.endswith(_DOCUMENT_SUFFIXES) else ""
    telling = re.split(r"[-_.]", stem)[-1] if lower.endswith(".zip") else stem
    return _without_what_tells(name) if telling and _ABOUT_BUILDS.search(telling) else None


def _without_what_tells(name: str) -> str:
    plain = _ABOUT_BUILDS.sub("", name)
    return re.sub(r"(?i)\.(?:ya?ml|jsonl?|xml|txt)$|(?<![^/])releases", "", plain)
