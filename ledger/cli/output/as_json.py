"""Results as JSON."""

import json
import math
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import msgspec

from ledger.core.addresses import conceal
from ledger.core.artifacts import Artifact
from ledger.core.findings import Result
from ledger.core.model import Release
from ledger.core.packed import PackedList

_ARTIFACT_KEYS = ("name", "size", "digests", "variant", "measured")
_WITHOUT_NULLS = ("Finding", "MemberChange")
"""Their optional keys are left out, where other objects say null."""


def json_text(value: object) -> str:
    """ASCII only, so that it is the same in every code page and cannot steer a terminal."""
    text = json.dumps(value, default=_simplified)
    return text.replace("##[", "#\\u0023[").replace("##vso[", "#\\u0023vso[") + "\n"


def public_fields(value: Any) -> dict[str, object]:
    return {field.name: getattr(value, field.name) for field in fields(value) if field.repr}


def sql_value(value: object) -> object:
    """What SQLite can return, and JSON cannot hold, becomes text."""
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return value.hex() if isinstance(value, bytes) else value


def _simplified(value: object) -> object:
    if isinstance(value, Release | Path):
        return str(value)
    if isinstance(value, Result):
        return {"ok": value.ok, **public_fields(value), "notes": list(map(conceal, value.notes))}
    if isinstance(value, PackedList):
        return list(value)
    if isinstance(value, Artifact):
        return {key: getattr(value, key) for key in _ARTIFACT_KEYS}
    if not is_dataclass(value):
        return msgspec.to_builtins(value)
    if type(value).__name__ in _WITHOUT_NULLS:
        return {key: each for key, each in public_fields(value).items() if each is not None}
    return public_fields(value)
