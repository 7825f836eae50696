"""What must not ship: credentials, members that the plan forbids, and too new or large a file."""

from collections.abc import Iterator, Sequence
from functools import cache, partial

from ledger.core.artifacts import Artifact
from ledger.core.member_paths import is_credentials
from ledger.core.model import Member, some_of
from ledger.core.names.globs import matches
from ledger.core.names.versions import version_order
from ledger.core.names.wheel_tags import floors_of
from ledger.core.plan import PlannedLocation
from ledger.judge.build.mislabelled import Objection

_FIRST_FOR_ARM = "11.0"
"""No macOS before this runs on Apple's own processors, so a lower floor says nothing of them."""


class Forbidding:
    """The wheels of a release share most paths, so each is held against the globs once."""

    def __init__(self, globs: Sequence[str], version: str) -> None:
        # A glob need not spell out the folders above, such as the one that an sdist begins with.
        # As in .gitignore, one that fits a folder forbids all that is in it.
        # There, too, `**/` may stand for no folder at all.
        plain = {glob.strip("/") for each in globs for glob in (each, each.replace("**/", ""))}
        spelt = [glob for each in sorted(plain) for glob in (each, f"{each}/*")]
        anywhere = [f"*/{each}" for each in spelt if "/" in each and not each.startswith("./")]
        self._is_forbidden = cache(partial(matches, globs=[*spelt, *anywhere], version=version))

    def objections(self, members: Sequence[Member]) -> Iterator[Objection]:
        if paths := [each.path for each in members if self._is_forbidden(each.path)]:
            yield "forbid", f"it holds what ledger.toml forbids: {some_of(paths)}"


def credentials_in(artifact: Artifact) -> Iterator[Objection]:
    cure = "Revoke them if the file has left the build"
    if artifact.traits and artifact.traits.credentials:
        yield "credentials", f"it holds credentials: {some_of(artifact.traits.credentials)}. {cure}"
    elif artifact.size and is_credentials(artifact.name):
        yield "credentials", f"it is a file of credentials. {cure}"


def above_floor(artifact: Artifact, floor: dict[str, str]) -> Iterator[Objection]:
    """For macOS the binaries count as well as the tag."""
    for system, tagged in floors_of(artifact.name).items():
        demands = [("it", tagged, artifact.variant.get("arch", "") if system == "macos" else "")]
        if system == "macos" and artifact.traits:
            demands += [(f"its {e} code", v, e) for e, v in artifact.traits.macos.items()]
        for what, version, machine in demands if system in floor else ():
            if is_newer(version, floor[system], machine):
                yield "floor", f"{what} needs {system} {version}, and the floor is {floor[system]}"
                break


def is_newer(version: str, floor: str, mac_machine: str = "") -> bool:
    floors = [floor, _FIRST_FOR_ARM] if mac_machine == "aarch64" else [floor]
    return all(version_order(version)[:-1] > version_order(each)[:-1] for each in floors)


def too_large(artifact: Artifact, location: PlannedLocation) -> Iterator[Objection]:
    if location.max_size is not None and (artifact.size or 0) > location.max_size:
        limit = f"the max-size of location.{location.name}, {location.max_size:,}"
        yield "max-size", f"its {artifact.size:,} bytes are over {limit}"
