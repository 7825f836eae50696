"""Finding out which build this is, and who is asking. Only the variables named here are read."""

import getpass
import os
import re
import subprocess

from ledger.core.model import Build
from ledger.transfer.request import public_url


def detect_build() -> Build | None:
    return _github_actions() or _gitlab_ci() or _git()


def detect_person() -> str:
    person = os.environ.get("GITHUB_ACTOR") or os.environ.get("GITLAB_USER_LOGIN")
    try:
        return person or _ask_git("config", "user.email") or getpass.getuser()
    except OSError, KeyError:  # A container's user may have no name.
        return "unknown"


def origin_remote() -> str | None:
    return _public_remote(_ask_git("config", "remote.origin.url"))


def _github_actions() -> Build | None:
    variable = os.environ.get
    if variable("GITHUB_ACTIONS") != "true":
        return None
    return Build(
        system="github-actions",
        repository=variable("GITHUB_REPOSITORY"),
        commit=variable("GITHUB_SHA"),
        run=variable("GITHUB_RUN_ID"),
        attempt=_number(variable("GITHUB_RUN_ATTEMPT")),
        job=variable("GITHUB_JOB"),
    )


def _gitlab_ci() -> Build | None:
    variable = os.environ.get
    if not variable("GITLAB_CI"):
        return None
    return Build(
        system="gitlab-ci",
        repository=variable("CI_PROJECT_PATH"),
        commit=variable("CI_COMMIT_SHA"),
        run=variable("CI_PIPELINE_ID"),
        # GitLab does not count attempts, but a retried job gets a higher id.
        attempt=_number(variable("CI_JOB_ID")),
        job=variable("CI_JOB_NAME"),
    )


def _git() -> Build | None:
    # Untracked files do not count: the artifacts themselves are such files.
    status = _ask_git("status", "--porcelain=v2", "--branch", "--untracked-files=no").splitlines()
    commit = re.fullmatch(r"# branch\.oid ([0-9a-f]+)", status[0]) if status else None
    if not commit:
        return None
    return Build(
        system="git",
        repository=origin_remote(),
        commit=commit[1],
        dirty=any(not line.startswith("#") for line in status),
    )


def _public_remote(remote: str) -> str | None:
    """Without its login. A remote that is a local path is left out."""
    if re.match(r"(https?|ssh|git)://(.*@)?[\w.-]+(:\d+)?/", remote):
        return public_url(re.sub(r"//.*@", "//", remote))
    scp_like = re.fullmatch(r"(?:.*@)?([\w.-]{2,}):(?!//)([^@]+)", remote)
    return f"{scp_like[1]}:{scp_like[2]}" if scp_like else None


def _ask_git(*arguments: str) -> str:
    try:
        answer = subprocess.run(
            ["git", "--no-optional-locks", *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=60,
            check=True,
        )
    except OSError, subprocess.SubprocessError:
        return ""
    return answer.stdout.decode(errors="replace").strip()


def _number(text: str | None) -> int | None:
    return int(text) if text and text.isdecimal() and len(text) < 19 else None
