"""What every reader shares: telling entries from prose, and joining entries into claims."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from ledger.core.algorithms import known_algorithm
from ledger.core.digests import Comparison, compare
from ledger.core.errors import LedgerError
from ledger.core.model import MAX_NAME_LENGTH, Claim, plural, storable
from ledger.core.names.variants import variant_of
from ledger.core.packed import PackedList
from ledger.listings.algorithms import DamagedLineError, resembles_digest
from ledger.listings.document import Document, ParsedListing

ROUNDED_SIZE = r"\d[\d.,]{0,20}[ \xa0]?(?:[KMGT]i?B|Bytes?|B)"
NOT_READ = "this format is not read: the line has a digest, and is no known form of entry"

# Bounds the work on a name with thousands of digests, which is a conflict however they pair up.
_MAX_RIVALS = 8
_SUFFIX = re.compile(r"\S\.(?:[A-Za-z]\w{0,11}|7z)(?<!64|86)$")
_KEY = re.compile(r"(?i)(?:sha\d*|md5|sums?|hash|digest|commit|id|key|rev|revision|secret|token)$")
# A sentence may well cite a commit, a key or an image, so those digests alone are not enough.
_DIGEST = re.compile(
    r"(?i)(?<!@)\b(?:sha|md|blake|rmd)[\w-]{1,8}[-=: ] ?[\w+/-]{27}|\) ?= ?\S{27}"
    r"|(?<!@sha256:)(?<![0-9a-f])[0-9a-f]{56}|\b(?:[0-9a-f]{8} ){3}|=urn:\w+:"
)


def is_file_name(word: str) -> bool:
    """Whether a word is surely a file's name, and not a key or a phrase, by its shape alone."""
    if not re.fullmatch(r"(?:[A-Za-z]:)?[\w./\\~][\w./\\~+@,-]*+", word) or _KEY.search(word[-9:]):
        return False
    if _SUFFIX.search(word[-14:]):
        return True
    # A program may have no suffix, as in `demo-linux-amd64`.
    project, _, rest = re.sub("[_.]", "-", word, count=1).partition("-")
    return not _KEY.search(project) and variant_of(rest).keys() >= {"os", "arch"}


def is_remark(cell: str) -> bool:
    """Whether a cell that stands alone in a table is prose, and not a name that lost its row."""
    cell = cell.strip()
    if cell.startswith("#") or not any(map(str.isalnum, cell)):
        return True
    return " " in cell and not _SUFFIX.search(cell[-14:])


def resembles_entry(line: str) -> bool:
    """Whether a line that a reader did not understand is too like an entry to be prose."""
    if line.lstrip().startswith("#"):
        return False
    words = re.findall(r"[^\s|,;:=*`\"'()\\]+", line[:10_000])
    named = len(words) <= 6 and any(is_file_name(each) or known_algorithm(each) for each in words)
    return any(map(resembles_digest, words if named else words[:1])) or bool(_DIGEST.search(line))


def pass_over(document: Document, lines: Iterable[str], kind: str, first: int = 1) -> None:
    """Make sure that `lines` are only prose."""
    for number, line in enumerate(lines, first):
        if resembles_entry(line):
            raise document.damaged(number, f"this looks like an entry, but not one of {kind}")


def summarise(document: Document, items: list[str], noun: str, remark: str) -> list[str]:
    """One note for many like things, with the first few named; none if there are none."""
    shown = ", ".join(items[:3]) + (", ..." if len(items) > 3 else "")
    return [f"{document.label}: {plural(len(items), noun)} {remark}: {shown}"] if items else []


def _check_storable(name: str) -> None:
    try:
        storable(name, "the name")
    except LedgerError as error:
        raise DamagedLineError(str(error).removesuffix(". Rename it")) from error


class Entries:
    """Gathers entries into one claim for each name and content, in the listing's order."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self._added = PackedList(Claim)
        # A set of all names would be larger than the listing. These marks tell which may repeat.
        self._marks = bytearray(len(document.text) // 4 + 1)
        self._maybe_repeated: set[str] = set()

    def __len__(self) -> int:
        return len(self._added)

    def add(self, claim: Claim) -> None:
        name = claim.name
        if name.startswith("./"):
            name = re.sub(r"^(?:\./+)+", "", name)
            claim = Claim(name, claim.size, claim.digests, claim.url, claim.details)
        if not name:
            raise DamagedLineError("the entry has no file name")
        # Short printable names are always storable, and much quicker to tell.
        if len(name) > MAX_NAME_LENGTH or not name.isprintable():
            _check_storable(name)
        if self._marks[mark := hash(name) % len(self._marks)]:
            self._maybe_repeated.add(name)
        self._marks[mark] = 1
        self._added.append(claim)

    def joined(self) -> Sequence[Claim]:
        if not (repeated := self._maybe_repeated):
            return self._added
        kept: dict[int, Claim] = {}
        rivals: dict[str, list[int]] = defaultdict(list)
        count = 0
        for position, claim in enumerate(self._added):
            if claim.name in repeated:
                count += 1
                _join(claim, position, rivals[claim.name], kept)
        if len(kept) == count:
            return self._added
        claims = (kept.get(n) if e.name in repeated else e for n, e in enumerate(self._added))
        return PackedList(Claim, filter(None, claims))

    def digestless_notes(self) -> list[str]:
        names = [claim.name for claim in self.joined() if not claim.digests]
        return summarise(self.document, names, "artifact", "imported without a digest")

    def listing(self, format: str, notes: Iterable[str] = ()) -> ParsedListing:
        return ParsedListing(format, self.joined(), (*self.document.notes, *notes))


def _join(claim: Claim, position: int, rivals: list[int], kept: dict[int, Claim]) -> None:
    """`rivals` are the positions in `kept` of the contents that its name has so far."""
    for each in rivals:
        earlier = kept[each]
        if compare(earlier, claim) is not Comparison.DIFFER:
            kept[each] = Claim(
                claim.name,
                claim.size if earlier.size is None else earlier.size,
                earlier.digests | claim.digests,
                earlier.url or claim.url,
                claim.details | earlier.details,
            )
            return
    kept[position] = claim
    if len(rivals) < _MAX_RIVALS:
        rivals.append(position)
