"""A wheel's RECORD: finding it, reading it, and holding members to it."""

import base64
import csv
import io
import re
from collections.abc import Collection, Iterator
from functools import lru_cache

from msgspec import Struct
from packaging.utils import canonicalize_name

from ledger.contents import limits
from ledger.contents.limits import ArchiveError, Problems
from ledger.contents.members import Measured
from ledger.contents.paths import shown, zip_path
from ledger.core.meter import computable

_STRONG = computable(
    ["sha256", "sha384", "sha512", "sha512_256", "sha3_256", "sha3_384", "sha3_512"]
) | {"blake2b", "blake2s"}
_PLAIN = re.compile(r"sha256=[\w-]{42}[AEIMQUYcgkosw048],\d{1,19}", re.ASCII)


class _Row(Struct, frozen=True, gc=False):
    algorithm: str
    digest: str
    size: str
    plain: tuple[str, int] | None
    """The SHA-256 in hex and the size, where both are written in the usual way."""


class WheelRecord(Struct, frozen=True):
    path: str
    rows: dict[str, _Row]

    def algorithms(self, path: str) -> tuple[str, ...]:
        """What must be computed, besides SHA-256, to judge a member."""
        row = self.rows.get(path)
        return (row.algorithm,) if row and not row.plain and row.algorithm in _STRONG else ()

    def objection(self, path: str, measured: Measured) -> str | None:
        """Why a member is not what RECORD says, if it is not."""
        row = self.rows.get(path)
        if row and row.plain == (measured.digests["sha256"], measured.size):
            return None
        if path == self.path or (self._is_signature(path) and not (row and row.algorithm)):
            return None
        if row is None:
            return f"{shown(path)} is not listed in RECORD"
        if not row.digest:
            return f"{shown(path)} has no hash in RECORD"
        if row.algorithm not in _STRONG:
            algorithm = shown(row.algorithm[:20])
            return f"{shown(path)} has a weak or unknown hash in RECORD: {algorithm}"
        in_hex = measured.digests[row.algorithm]
        digest = base64.urlsafe_b64encode(bytes.fromhex(in_hex)).decode().rstrip("=")
        # Some build tools misspell the right digest: padded, in plain base64, or in hex.
        if digest != row.digest and not (
            digest == row.digest.rstrip("=").replace("+", "-").replace("/", "_")
            or in_hex == row.digest.lower()
        ):
            return (
                f"{shown(path)} differs from RECORD: its {row.algorithm} is {digest},"
                f" not {shown(row.digest[:128])}"
            )
        if row.size and row.size.lstrip("0") != str(measured.size).lstrip("0"):
            stated = shown(row.size[:20])
            return f"{shown(path)} differs from RECORD: it has {measured.size} bytes, not {stated}"
        return None

    def absent(self, present: Collection[str]) -> Iterator[str]:
        for path in self.rows:
            if path not in present:
                yield f"{shown(path)} is listed in RECORD but absent from the wheel"

    def _is_signature(self, path: str) -> bool:
        return path.startswith(self.path) and path[len(self.path) :] in (".jws", ".p7s")


def find_record(paths: Collection[str], wheel_name: str) -> str:
    """The path of the wheel's own RECORD, as opposed to that of anything it vendors."""
    tops = {path.partition("/")[0] for path in paths if ".dist-info/" in path}
    folders = sorted(top for top in tops if top.endswith(".dist-info"))
    if not folders:
        raise ArchiveError("the wheel has no .dist-info folder, and so no RECORD")
    file_name = wheel_name.rpartition("/")[2]
    for own in (file_name.split("-")[:1], file_name.split("-")[:2]):
        if len(folders) > 1:
            folders = [folder for folder in folders if _is_named(folder, own)]
    if len(folders) != 1:
        raise ArchiveError("the wheel has several .dist-info folders, and no one RECORD of its own")
    if (path := f"{folders[0]}/RECORD") not in paths:
        raise ArchiveError(f"{shown(path)} is absent from the wheel")
    return path


def parse_record(path: str, data: bytes, problems: Problems) -> WheelRecord:
    # The csv module builds a whole row before anything can be counted.
    limits.require_count(sum(map(data.count, b",\r\n")) // 8, shown(path))
    text = io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", "surrogateescape", newline="")
    reader = csv.reader(text)
    rows: dict[str, _Row] = {}
    try:
        for fields in filter(None, reader):
            if len(fields) < 3:
                if "".join(fields).strip():
                    line = reader.line_num
                    problems.add(f"line {line:,} of {shown(path)} is not path,hash,size")
                continue
            # Some build tools leave a comma in a path unquoted.
            member, row = _row(",".join(fields[:-2]), fields[-2], fields[-1])
            if row is None:
                continue
            earlier = rows.setdefault(member, row)
            if earlier is not row and _stated(earlier) != _stated(row) and member != path:
                problems.add(f"{shown(member)} has two different lines in RECORD")
            if len(rows) > limits.MAX_ENTRIES:
                limits.require_count(len(rows), "RECORD")
    except csv.Error as error:
        raise ArchiveError(f"{shown(path)} is not valid CSV ({error})") from error
    return WheelRecord(path, rows)


@lru_cache(maxsize=limits.REMEMBERED_PATHS)
def _row(name: str, stated: str, size: str) -> tuple[str, _Row | None]:
    """No row for a folder."""
    if name.endswith(("/", "\\")):
        return name, None
    algorithm, _, digest = stated.strip().partition("=")
    plain = None
    if _PLAIN.fullmatch(f"{stated},{size}"):
        plain = base64.urlsafe_b64decode(digest).hex(), int(size)
    member = zip_path(name.encode("utf-8", "surrogateescape"))
    return member, _Row(algorithm.lower(), digest, size.strip(), plain)


def _stated(row: _Row) -> tuple[str, str, str]:
    return row.algorithm, row.digest, row.size


def _is_named(folder: str, parts: list[str]) -> bool:
    found = folder.removesuffix(".dist-info").rsplit("-", 1)[: len(parts)]
    return list(map(canonicalize_name, found)) == list(map(canonicalize_name, parts))
