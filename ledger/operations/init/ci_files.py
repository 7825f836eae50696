"""The files in `ledger/examples`, with one project's names in place of the examples' own."""

import re
import tomllib
from collections.abc import Iterator
from importlib.resources import files
from typing import Literal
from urllib.parse import quote

from msgspec import Struct

from ledger.core.errors import LedgerError
from ledger.core.settings.model import Settings
from ledger.operations.init.surroundings import Repository, Tool, installed_tool

System = Literal["github", "gitlab"]

_GITLAB_PROJECT = "git.example/api/v4/projects/OWNER%2FREPO"
_DESTINATIONS = {
    "github": {
        "release.yml": ".github/workflows/release.yml",
        "watch.yml": ".github/workflows/watch.yml",
    },
    "gitlab": {"gitlab-ci.yml": ".gitlab-ci.yml"},
}


class CiFiles(Struct, frozen=True):
    """`pipelines` is keyed by paths from the repository's top. `notes` say what is left to fill."""

    pipelines: dict[str, str]
    settings: str
    notes: tuple[str, ...]

    def settings_around(self, matrix: str) -> str:
        """With `matrix` in place of the example's, which lies between the home and the hosts."""
        home = self.settings[: self.settings.index("# What a complete release holds")]
        return f"{home}{matrix}\n{self.settings[self.settings.index('# Where it is served') :]}"

    def lacking_in(self, own: Settings) -> Iterator[str]:
        """What the pipelines count on, and settings that were there before do not have."""
        example = tomllib.loads(self.settings)
        (project,) = example["project"]
        if own.home is None:
            yield f'add home = "{example["home"]}" as the first line of {own.path}'
        if not own.project(project).expect:
            yield f"add [[project.{project}.expect]] to {own.path}, to notice a lost build"
        known = {each.name for each in own.locations_for(project)}
        for name, location in example["location"].items():
            if name not in known:
                keys = " and ".join(f'{key} = "{value}"' for key, value in location.items())
                yield f"add [location.{name}] with {keys} to {own.path}"


def ci_files(
    system: System, project: str | None, repository: Repository | None, tool: Tool | None
) -> CiFiles:
    if system not in _DESTINATIONS:
        raise LedgerError(f"there are no files for {system!r}. Choose github or gitlab")
    # Each example word, what takes its place, and what to ask for if that is not known.
    words: dict[str, str] = {}
    asks: dict[str, str] = {}
    if project:
        words["demo@"] = f"{project}@"
        words["project.demo."] = f"project.{project}."
        words["demo-{version}"] = f"{project.replace('-', '_')}-{{version}}"
    else:
        asks["demo"] = "the project's name"
    if repository:
        words["OWNER/REPO"] = repository.path
        words[_GITLAB_PROJECT] = f"{repository.host}/api/v4/projects/{quote(repository.path, '')}"
    else:
        asks["OWNER/REPO"] = "this repository"
        asks[_GITLAB_PROJECT] = "this project's host and path"
    if tool := tool or _usable(installed_tool(), system, repository):
        words |= _tool_words(tool, system)
    else:
        asks["OWNER/release-ledger"] = "where this tool lives, and COMMIT with one that you trust"
    pattern = re.compile("|".join(map(re.escape, words)) or "(?!)")

    def filled(name: str) -> str:
        text = (files("ledger") / "examples" / system / name).read_text("utf-8")
        return pattern.sub(lambda found: words[found[0]], text)

    pipelines = {path: filled(name) for name, path in _DESTINATIONS[system].items()}
    settings = filled("ledger.toml")
    everything = "".join([settings, *pipelines.values()])
    notes = [f"replace {word} with {ask}" for word, ask in asks.items() if word in everything]
    return CiFiles(pipelines, settings, tuple(notes))


def _usable(tool: Tool | None, system: System, repository: Repository | None) -> Tool | None:
    """GitHub seeks an action on its own host, where the same path may be a stranger's."""
    is_near = tool and repository and tool.host == repository.host
    return tool if is_near or system == "gitlab" else None


def _tool_words(tool: Tool, system: System) -> dict[str, str]:
    if system == "github":
        return {"OWNER/release-ledger@COMMIT": f"{tool.path}@{tool.commit}"}
    if tool.url is None:
        raise LedgerError("a GitLab job fetches the tool by its URL. Write --tool URL@COMMIT")
    return {"https://git.example/OWNER/release-ledger": tool.url, '"COMMIT"': f'"{tool.commit}"'}
