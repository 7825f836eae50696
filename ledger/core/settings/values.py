"""One value of `ledger.toml`, and the errors that point to it."""

from collections.abc import Collection
from pathlib import Path

from msgspec import Struct

from ledger.core.errors import LedgerError, did_you_mean
from ledger.core.settings.spelling import MISPLACED


class Setting(Struct, frozen=True):
    """A value of the file, with the key under which a message can point to it."""

    path: Path
    key: str
    value: object

    def error(self, problem: str) -> LedgerError:
        return LedgerError(f"{self.path}: {self.key} {problem}")

    def table(self, allowed: Collection[str] | None = None) -> dict[str, Setting]:
        if not isinstance(self.value, dict):
            raise self.error(f"must be a table, not {_kind(self.value)}. See docs/settings.md")
        entries = {
            key: Setting(self.path, f"{self.key}.{key}".removeprefix("."), value)
            for key, value in self.value.items()
        }
        for key, entry in entries.items():
            if allowed is not None and key not in allowed:
                if key == "home":
                    raise entry.error(f"is not a setting. {MISPLACED[key]}, above every heading")
                raise entry.error(
                    f"is not a setting.{did_you_mean(key.lower(), allowed)} "
                    f"The keys here are: {', '.join(allowed)}"
                )
        return entries

    def text(self) -> str:
        if isinstance(self.value, float):
            raise self.error(
                f"is the number {self.value}, and TOML reads 3.10 as 3.1. "
                'Put it in quotes, as in "3.10"'
            )
        if not isinstance(self.value, str):
            raise self.error(f"must be text in quotes, not {_kind(self.value)}")
        if not self.value.strip():
            raise self.error("is empty. Give it a value, or remove it")
        return self.value

    def flag(self) -> bool:
        if not isinstance(self.value, bool):
            raise self.error(f"must be true or false without quotes, not {_kind(self.value)}")
        return self.value

    def texts(self) -> tuple[str, ...]:
        values = self.value if isinstance(self.value, list) else [self.value]
        if not values:
            raise self.error("is an empty list. Give it a value, or remove it")
        return tuple(Setting(self.path, self.key, value).text() for value in values)


def _kind(value: object) -> str:
    kinds = {dict: "a table", list: "a list", str: "text", bool: "true or false"}
    return kinds.get(type(value), f"the bare value {value}")
