"""What `ledger.toml` says."""

import re
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct, field
from packaging.utils import canonicalize_name

from ledger.core.names.variants import canonical_value
from ledger.core.plan import DEFAULT_MAX_AGE, Block, Conditions
from ledger.core.signers import Signer


class ProjectSettings(Struct, frozen=True):
    """What is expected of one project's releases. `written` is its name as the file has it."""

    written: str | None = None
    signers: tuple[Signer, ...] = ()
    """A `key` is a file's path, or a fingerprint."""
    unpublished: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    expect: tuple[Block, ...] = ()
    patterns: tuple[re.Pattern[str], ...] = ()
    forbid: tuple[str, ...] = ()
    floor: dict[str, str] = field(default_factory=dict)
    allow: tuple[str, ...] = ()

    def labels_for(self, name: str) -> dict[str, str]:
        """The named groups of every pattern found in `name`. A later pattern wins."""
        return {
            key: canonical_value(key, value)
            for pattern in self.patterns
            if (found := pattern.search(name))
            for key, value in found.groupdict().items()
            if value
        }

    def labels_with(self, stated: dict[str, str], name: str) -> dict[str, str]:
        """The patterns' labels for `name`, under those that the user stated."""
        return self.labels_for(name) | stated if self.patterns else stated


class LocationSettings(Struct, frozen=True):
    """Where releases are supposed to be served. No `projects` means all of them."""

    name: str
    source: str
    include: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    index: str | None = None
    projects: tuple[str, ...] = ()
    when: Conditions = field(default_factory=dict)
    max_age: int = DEFAULT_MAX_AGE
    attested: bool = False
    max_size: int | None = None


class Settings(Struct, frozen=True):
    """The whole file. `path` is None where there is none. Relative folders start at `root`."""

    path: Path | None = None
    by_project: Mapping[str, ProjectSettings] = field(default_factory=dict)
    locations: tuple[LocationSettings, ...] = ()
    home: str | None = None
    root: Path = Path()

    @property
    def projects(self) -> tuple[str, ...]:
        return tuple(self.by_project)

    def project(self, name: str) -> ProjectSettings:
        return self.by_project.get(canonicalize_name(name)) or ProjectSettings()

    def locations_for(self, project: str) -> tuple[LocationSettings, ...]:
        name = canonicalize_name(project)
        return tuple(each for each in self.locations if not each.projects or name in each.projects)
