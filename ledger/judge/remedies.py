"""The commands that end a finding, spelt so that a user can paste them."""

import shlex
from collections.abc import Collection

from msgspec import Struct

from ledger.core.model import Release
from ledger.core.names.globs import escape_glob

EDIT_SETTINGS = "edit ledger.toml"
REBUILD = "Rebuild it and collect it with --replace"
_REASON = ("--reason", "TEXT")
_MOST_NAMES = 50


class Commands(Struct, frozen=True):
    release: Release

    def of(self, command: str, *words: str) -> str:
        return shlex.join(["ledger", command, str(self.release), *words])

    @property
    def target(self) -> str:
        return shlex.quote(str(self.release))

    def check(self, at: str | None = None) -> str:
        return self.of("check", *(("--at", at) if at else ()))

    def watch(self) -> str:
        return shlex.join(["ledger", "watch", self.release.project])

    def collect(self) -> str:
        return shlex.join(["ledger", "collect", "FILE", "--release", str(self.release)])

    def replace(self) -> str:
        return f"{self.collect()} --replace REASON"

    def waive(
        self,
        code: str,
        name: str,
        at: str | None = None,
        *,
        rule: str = "",
        commit: str | None = None,
    ) -> str:
        options = {"--at": at, "--rule": rule, "--commit": commit}
        narrowed = [word for flag, value in options.items() if value for word in (flag, value)]
        return self.of("waive", code, "--name", _exactly(name), *narrowed, *_REASON)

    def waive_into(self, commit: str, names: Collection[str]) -> str:
        globs = map(_exactly, sorted(names)) if len(names) <= _MOST_NAMES else ["GLOB"]
        named = [word for each in globs for word in ("--name", each)]
        return self.of("waive", "other-commit", *named, "--commit", commit, *_REASON)

    def waive_cell(self, cell: dict[str, str]) -> str:
        values = (f"{key}={value}" for key, value in sorted(cell.items()))
        return self.of("waive", "missing", "--variant", *values, *_REASON)

    def withdraw(self, name: str, *options: str) -> str:
        return self.of("withdraw", _exactly(name), *options, *_REASON)

    def retire(self, at: str | None = None) -> str:
        return self.of("retire", *(("--at", at) if at else ()), *_REASON)

    def retire_host(self, at: str) -> str:
        return shlex.join(["ledger", "retire", "--at", at, *_REASON])


def without_advice(message: str) -> str:
    """Less its last sentence, where that ends in the command that waives the finding."""
    before, command, _ = message.rpartition(": ledger waive ")
    return (command and before.rpartition(". ")[0]) or message


def _exactly(name: str) -> str:
    return f"./{name}" if name.startswith("-") else escape_glob(name)
