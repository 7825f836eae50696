"""Checksum files made of lines. People mix the dialects, so one reader takes them all."""

import re

from ledger.core.algorithms import known_algorithm
from ledger.core.errors import LedgerError
from ledger.core.model import Claim
from ledger.listings.algorithms import (
    USUAL_BY_LENGTH,
    DamagedLineError,
    parse_digest,
    parse_size,
    resembles_digest,
)
from ledger.listings.checksums import bsd, gnu, hints, windows
from ledger.listings.claims import Entries, resembles_entry, resembles_file_name, summarise
from ledger.listings.document import Document, ParsedListing

SIGNATURE = r"^[ \t]*+\\?(?:[0-9a-fA-F]{32,128}(?:[ \t]|$)|[\w/-]{2,20} ?\(.{1,9000}\) ?= ?\S{24})"

_SIZE_COMMENT = re.compile(r"# (.+): ([0-9]+) (?i:bytes)")
_DEBIAN_LINE = re.compile(r" ([0-9a-fA-F]{32,128}) ++([0-9]++) (\S++)\s*+")
# A stray space after 32 or 40 digits would otherwise make an MD5 or SHA-1 with an odd name.
_DIGEST_TAIL = re.compile(r"[0-9a-fA-F]{8,}+(?= |$)")
_SHORT_DIGEST = re.compile(r"(?i)(?=[0-9]*+[a-f])(?=[a-f]*+[0-9])[0-9a-f]{6,}+( [ *]\S|$)")
_DIGEST_LAST = re.compile(r"(?:(.*[^\s:=])[\s:=]{1,200}+)?([0-9A-Za-z]{16,}+)")
# A bullet or a quotation mark may precede it. A shorter digest there is more often a commit.
_MARKED_ENTRY = re.compile(r"[0-9a-fA-F]{56} [ *]\S")
_NAME_FIELD = re.compile(r"(?i)(?:file ?name|file|name) *+: *+(.+)")
_DIGEST_WORDS = ("checksum", "digest", "hash", "(stdin)")
_NOT_FILES = ("commit", "fingerprint", "id", "image", "key", "revision", "tree")


def read(document: Document) -> ParsedListing:
    return _Reader(document).read()


def _name_in(line: str) -> str | None:
    """The file that digests below this line would be of: `NAME`, `NAME:` or `File: NAME`."""
    field = _NAME_FIELD.fullmatch(line)
    name = field[1] if field else line.removesuffix(":")
    return name if (field or " " not in name) and resembles_file_name(name) else None


class _Reader:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.lines = document.lines()
        self.entries = Entries(document)
        self.number = 0
        self.format = ""
        self.named_algorithm = hints.algorithm_from_filename(document.filename)
        self.subject = hints.sidecar_subject(document.filename)
        self.section_algorithm: str | None = None
        self.algorithm_by_length: dict[int, str] = {}
        self.assumed: set[str] = set()
        self.in_table = False
        # Blanks around every name are padding. Around only some, sha256sum keeps them, as we do.
        plain = filter(None, map(gnu.LINE.match, self.lines))
        self.padded = all(line[3] != line[3].strip() for line in plain)
        self.name_above: str | None = None
        self.nameless: list[tuple[int, dict[str, str]]] = []
        self.sizes: list[tuple[int, Claim, bool]] = []
        self.off_length: dict[str, int] = {}
        self.blank_edged: list[str] = []
        self.stray: list[str] = []

    def read(self) -> ParsedListing:
        try:
            self._read_lines()
            self._name_the_nameless()
            unmatched = self._attach_sizes()
            self._check_lengths()
        except DamagedLineError as error:
            raise self.document.damaged(self.number, error) from error
        document = self.document
        notes = [
            hints.assumption_note(document.label, algorithm)
            for algorithm in sorted(self.assumed - {"md5", "sha1"})
        ]
        notes += summarise(document, self.blank_edged, "name", "kept with blanks at either end")
        notes += summarise(document, self.stray, "line", "with a digest passed over as prose")
        notes += summarise(document, unmatched, "size comment", "without a digest passed over")
        return self.entries.listing(self.format or "sha256sums", notes)

    def _read_lines(self) -> None:
        lines, match, add = self.lines, gnu.LINE.match, self.entries.add
        algorithms = self.algorithm_by_length
        resume = 0
        for self.number, line in enumerate(lines, 1):
            if self.number <= resume:
                continue
            if not (entry := match(line)):
                resume = self._other_line(line.strip().lstrip("\ufeff"))
                continue
            escaped, digest, name = entry.groups()
            algorithm = algorithms.get(len(digest))
            # Nearly every line of a large file is of this kind.
            usual = name.isprintable() and " " not in name and name not in ("", "-")
            if algorithm and usual and not escaped and not self.in_table:
                add(Claim(name, None, {algorithm: digest.lower()}))
                self.name_above = None
            else:
                self._gnu_line(entry)

    def _gnu_line(self, entry: re.Match[str]) -> None:
        escaped, digest, name = entry.groups()
        size = None
        one_blank = entry.start(3) == entry.end(2) + 1
        tail = _DIGEST_TAIL.match(name) if one_blank else None
        if tail and len(digest + tail[0]) in USUAL_BY_LENGTH and len(digest) < 64:
            raise DamagedLineError("the digest has a space in it")
        if not escaped:
            gnu.require_one_entry(name)
        if escaped:
            name = gnu.unescape(name)
        elif self.in_table:
            name = windows.whole_path(name)
        elif debian := _DEBIAN_LINE.fullmatch(entry.string):
            size, name = parse_size(debian[2]), debian[3]
        elif one_blank and name.startswith(("- ", "| ")):
            name = name[2:].strip()
        elif self.padded or not name.strip():
            name = name.strip()
        elif name != name.strip():
            self.blank_edged.append(repr(name))
        self._add("sha256sums", Claim(name, size, self._digests(None, digest, name)))

    def _other_line(self, line: str) -> int:
        """Take in a line that is not GNU's. Returns the number of the last line used."""
        if not line:
            return 0
        if line.startswith("#"):
            if comment := _SIZE_COMMENT.fullmatch(line):
                self.sizes.append((self.number, Claim(comment[1], parse_size(comment[2])), False))
            self._heading(line)
        elif claim := bsd.parse_line(line):
            if claim.digests:
                self._add("bsd", claim)
            else:
                self.sizes.append((self.number, claim, True))
        elif block := windows.parse_block(self.lines, self.number - 1):
            self.number = block.digest_index + 1
            digests = self._digests(block.algorithm, block.digest, block.name)
            form = "certutil" if line.endswith(":") else "powershell"
            self._add(form, Claim(block.name, None, digests))
            return block.end
        elif not self._digest_last(line):
            self._prose(line)
        return 0

    def _digest_last(self, line: str) -> bool:
        """A bare digest, `SHA256: DIGEST`, or a name and then its digest."""
        parts = _DIGEST_LAST.fullmatch(line) if len(line) < 5000 else None
        if not parts or not resembles_digest(parts[2]):
            return False
        label, digest = parts[1] or "", parts[2]
        algorithm = known_algorithm(label)
        if algorithm or not label or label.lower() in _DIGEST_WORDS:
            name = "" if self.subject else self.name_above or ""
            self._add("sha256sums", Claim(name, None, self._digests(algorithm, digest, name)))
            self.name_above = name if algorithm else None
            return True
        one_word = " " not in label and "@" not in label and label.lower() not in _NOT_FILES
        if resembles_digest(label.split()[0]) or ": " in label or "|" in label:
            return False
        # Forty digits after a word without a suffix are more often a commit than a file's SHA-1.
        if resembles_file_name(label) or (one_word and len(digest) > 48):
            tag, _, rest = label.partition(" ")
            algorithm = known_algorithm(tag) if rest else None
            name = rest.lstrip() if algorithm else label
            self._add("sha256sums", Claim(name, None, self._digests(algorithm, digest, name)))
            return True
        return False

    def _prose(self, line: str) -> None:
        short = _SHORT_DIGEST.match(line)
        first_word = line.split(None, 1)[0].lstrip("\\")
        if resembles_digest(first_word) or (short and (short[1] or self.number == len(self.lines))):
            self._digests(None, first_word, "")
        if resembles_entry(line) or _MARKED_ENTRY.search(line):
            raise DamagedLineError("this looks like an entry, but in no known form")
        if re.search("[0-9a-fA-F]{56}", line):
            self.stray.append(f"line {self.number}")
        self.in_table = self.in_table or bool(windows.TABLE_HEADER.fullmatch(line))
        if not re.match(r"(?i)(?:file ?)?size *:", line):
            self.name_above = _name_in(line)
        self._heading(line)

    def _heading(self, line: str) -> None:
        if algorithm := hints.algorithm_from_heading(line):
            self.section_algorithm = algorithm
            self.algorithm_by_length.clear()

    def _digests(self, algorithm: str | None, digest: str, name: str) -> dict[str, str]:
        algorithm = algorithm or self._untagged_algorithm(digest, name)
        return {algorithm: parse_digest(algorithm, digest)}

    def _untagged_algorithm(self, digest: str, name: str) -> str:
        if stray := re.search("[^0-9a-fA-F]", digest):
            raise DamagedLineError(f"the digest holds {stray[0]!r}, which is not a hex digit")
        length = len(digest)
        if chosen := self.document.algorithm:
            algorithm = hints.fitting(chosen, length) or chosen
            parse_digest(algorithm, digest)
        elif hinted := (
            hints.fitting(self.section_algorithm, length)
            or hints.fitting(self.named_algorithm, length)
        ):
            algorithm = hinted
        elif length in USUAL_BY_LENGTH:
            algorithm = USUAL_BY_LENGTH[length]
            self.assumed.add(algorithm)
            if self.named_algorithm:
                self.off_length.setdefault(name.removeprefix("./"), self.number)
                return algorithm
        else:
            nearest = min(USUAL_BY_LENGTH, key=lambda usual: abs(usual - length))
            usual = f"{USUAL_BY_LENGTH[nearest]} has {nearest}"
            raise DamagedLineError(f"the digest has {length} hex digits, where {usual}")
        self.algorithm_by_length[length] = algorithm
        return algorithm

    def _add(self, format: str, claim: Claim) -> None:
        self.format = self.format or format
        self.name_above = None
        if claim.name in ("", "-"):
            self.nameless.append((self.number, claim.digests))
        else:
            self.entries.add(claim)

    def _name_the_nameless(self) -> None:
        """Only a sidecar, which is about one file, can leave the name out."""
        if not self.nameless:
            return
        self.number = self.nameless[0][0]
        if self.entries:
            raise DamagedLineError("the digest has no file name")
        digests = {name: value for _, one in self.nameless for name, value in one.items()}
        if not self.subject or len(digests) < len(self.nameless):
            raise LedgerError(
                f"{self.document.label}, line {self.number}: the digest has no file name, or only "
                "`-` for standard input. Write the name after it, or keep one digest in a file "
                f"called NAME.{next(iter(digests))}"
            )
        self.format = "sidecar"
        self.entries.add(Claim(self.subject, None, digests))

    def _attach_sizes(self) -> list[str]:
        """Returns the names in size comments that have no entry."""
        unmatched = []
        names = {claim.name for claim in self.entries.joined()} if self.sizes else set()
        for number, claim, binding in self.sizes:
            self.number = number
            if claim.name.removeprefix("./") in names:
                self.entries.add(claim)
            elif binding:
                raise DamagedLineError(f"{claim.name} has a size but no digest")
            else:
                unmatched.append(claim.name)
        return unmatched

    def _check_lengths(self) -> None:
        """In SHA256SUMS, a lone digest of 40 digits among those of 64 is a damaged one."""
        if not self.off_length:
            return
        expected = self.named_algorithm
        complete = {claim.name for claim in self.entries.joined() if expected in claim.digests}
        for name, number in self.off_length.items():
            if complete and name and name not in complete:
                raise self.document.damaged(number, f"the digest's length is not {expected}'s")
