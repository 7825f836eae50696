"""The locations that a first `ledger.toml` suggests, as comments."""

from collections.abc import Iterable

from ledger.core.artifacts import Artifact
from ledger.core.names.conda import conda_fields, has_build_string
from ledger.core.names.variants import is_sidecar
from ledger.core.settings.quoting import toml_text

_REGISTRIES = {
    "index": "pypi:{project}=={version}",
    "channel": "conda:https://conda.example.org/CHANNEL::{project}=={version}",
    "npm": "npm:{project}@{version}",
    "crates": "crate:{project}@{version}",
}
_GITHUB = """\
# [location.github]
# source = "gh-release:OWNER/REPO@v{version}"
# include = ["*.zip"]  # the part of the release that belongs here
# ignore = ["*.txt"]   # other files that may lie here
"""


def location_examples(artifacts: Iterable[Artifact]) -> list[str]:
    """A registry for each kind of package, and a GitHub release for any other file."""
    homes = {_home(each) for each in artifacts if not is_sidecar(each.name)}
    examples = []
    for location, source in _REGISTRIES.items():
        if suffixes := sorted(home[1] for home in homes if home and home[0] == location):
            globs = ", ".join(toml_text(f"*{each}") for each in suffixes)
            examples.append(
                f"# [location.{location}]\n# source = {toml_text(source)}\n# include = [{globs}]\n"
            )
    return examples if homes and None not in homes else [*examples, _GITHUB]


def _home(artifact: Artifact) -> tuple[str, str] | None:
    """A package's registry and its suffix. Only the content tells an sdist or an npm tarball."""
    name, package = artifact.name, artifact.traits and artifact.traits.package
    kind = package.kind if package else None
    if (conda := conda_fields(name)) and (kind == "conda" or has_build_string(conda)):
        return "channel", conda.suffix
    for location, suffix, is_package in (
        ("index", ".whl", True),
        ("index", ".tar.gz", kind == "sdist"),
        ("npm", ".tgz", kind == "npm"),
        ("crates", ".crate", True),
    ):
        if is_package and name.endswith(suffix):
            return location, suffix
    return None
