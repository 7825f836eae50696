"""Checksum files made of lines. People mix the dialects, so one reader takes them all.

A line is an entry in a known form, or prose without a digest. Any other refuses the file.
"""

import re

from ledger.core.algorithms import known_algorithm
from ledger.core.model import Claim
from ledger.listings.algorithms import DamagedLineError, parse_digest, parse_size, resembles_digest
from ledger.listings.checksums import bsd, gnu, gpg, hints, windows
from ledger.listings.claims import NOT_READ, Entries, is_file_name, resembles_entry
from ledger.listings.document import Document, ParsedListing
from ledger.listings.markup import two_readings

SIGNATURE = r"^[ \t]*+\\?(?:[0-9a-fA-F]{32,128}(?:[ \t]|$)|[\w/-]{2,20} ?\(.{1,9000}\) ?= ?\S{24})"

_PLAIN = re.compile(r"(?!/dev/|/proc/|v?\d++\.\d)[\w./+@,=~%\\-]{2,}+(?<![_~])").fullmatch
_PIPE = re.compile(r"-?|/dev/stdin|/(?:dev|proc/self)/fd/\d++")
_KEY_FILE = re.compile(r"(?i)\.(?:asc|gpg|pgp|pub|key)$")
_SIZE_COMMENT = re.compile(r"# (.+): ([0-9]+) (?i:bytes)")
_SHORT_DIGEST = re.compile(r"(?i)(?=[0-9]*+[a-f])(?=[a-f]*+[0-9])[0-9a-f]{6,}+( [ *]\S|$)")
_DIGEST_LAST = re.compile(r"(?:(.*[^\s:=])[\s:=]{1,200}+)?([0-9A-Za-z]{16,}+)")
_NAME_FIELD = re.compile(r"(?i)(?:file ?name|file|name) *+: *+(.+)")
_DIGEST_WORDS = ("", "checksum", "digest", "hash", "(stdin)")


def read(document: Document) -> ParsedListing:
    return _Reader(document).read()


class _Reader:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.lines = document.lines()
        self.entries = Entries(document)
        self.untagged = hints.Untagged(document)
        self.names = gnu.Names(self.lines, is_named=document.is_named)
        self.subject = hints.sidecar_subject(document.filename)
        self.is_from_windows = windows.SIGN.search(document.text, 0, 2**16) is not None
        self.number = 0
        self.format = ""
        self.in_table = False
        self.name_above = ""
        self.has_colon_above = False
        self.nameless: dict[int, dict[str, str]] = {}
        self.commented_sizes: dict[str, int] = {}
        self.size_lines: dict[str, int] = {}

    def read(self) -> ParsedListing:
        try:
            self._read_lines()
            self._name_the_nameless()
            joined = self.entries.joined() if self.size_lines else ()
            if name := next((each.name for each in joined if not each.digests), None):
                self.number = self.size_lines.get(name, self.number)
                raise DamagedLineError(f"{name} has a size but no digest")
        except DamagedLineError as error:
            raise self.document.damaged(self.number, error) from error
        return self.entries.listing(self.format or "sha256sums", self.untagged.notes())

    def _read_lines(self) -> None:
        match, add, algorithms = gnu.LINE.match, self.entries.add, self.untagged.by_length
        lines, resume = self.lines, 0
        for self.number, line in enumerate(lines, 1):
            if self.number <= resume:
                continue
            if not (entry := match(line)):
                resume = self._other_line(line.strip().lstrip("\ufeff"))
                continue
            escaped, digest, gap, name = entry.groups()
            algorithm = algorithms.get(len(digest))
            # Nearly every line of a large file is of this kind.
            if algorithm and gap in gnu.GAPS and _PLAIN(name) and not (escaped or self.in_table):
                add(Claim(name, None, {algorithm: digest.lower()}))
                self.name_above = ""
            elif self.in_table:
                self._add("sha256sums", windows.whole(name), digest)
            else:
                name, size = self.names.with_size(entry)
                if size is None and self.untagged.may_be_an_id(digest):
                    gnu.require_no_commit(name, gap)
                self._add("sha256sums", name, digest, size=size)

    def _other_line(self, line: str) -> int:
        """Take in a line that is not GNU's. Returns the number of the last line used."""
        if line.startswith("#") or not line:
            if comment := _SIZE_COMMENT.fullmatch(line):
                self.commented_sizes[comment[1]] = parse_size(comment[2])
            self.untagged.heed(line)
        elif tagged := bsd.parse_line(line):
            tag, name, value = tagged
            if tag == bsd.SIZE:
                self.entries.add(Claim(name, parse_size(value)))
                self.size_lines[name] = self.number
            else:
                if not line.startswith("\\"):
                    self.names.require_unmarked(name)
                self._add("bsd", name, value, tag)
        elif block := windows.parse_block(self.lines, self.number - 1):
            self.names.require_unmarked(block.name)
            if not self.is_from_windows:
                self.names.require_bare(block.name)
            self.number = block.digest_index + 1
            form = "certutil" if line.endswith(":") else "powershell"
            self._add(form, block.name, block.digest, block.algorithm)
            return block.end
        else:
            joined, end = gpg.ungrouped(self.lines, self.number - 1) or (line, 0)
            if self._digest_last(joined, is_grouped=bool(end)):
                return end
            self._prose(line)
        return 0

    def _digest_last(self, line: str, *, is_grouped: bool) -> bool:
        """`NAME: DIGEST`, `NAME: SHA256 = DIGEST`, or either without the name."""
        parts = _DIGEST_LAST.fullmatch(line) if len(line) < 5000 else None
        if not parts or not resembles_digest(parts[2]):
            return False
        label, digest = parts[1] or "", parts[2]
        if (algorithm := known_algorithm(label)) or label.lower() in _DIGEST_WORDS:
            name = "" if self.subject else self.name_above
            if name and not algorithm:
                # gpg puts a colon after the name of a file that it has hashed.
                self._require_no_fingerprint(name, digest, is_grouped and not self.has_colon_above)
            self._add("sha256sums", name, digest, algorithm)
            self.name_above = name if algorithm else ""
            return True
        name, _, tag = label.rpartition(": ")
        if not (algorithm := known_algorithm(tag)):
            name = label
        if is_entry := self._is_name(name):
            if not algorithm:
                self._require_no_fingerprint(name, digest)
            self._add("sha256sums", name, digest, algorithm)
        return is_entry

    def _require_no_fingerprint(self, name: str, digest: str, looks_so: bool = False) -> None:
        if self.untagged.may_be_an_id(digest) and (looks_so or _KEY_FILE.search(name)):
            raise two_readings(name, "the digits could be a PGP key's fingerprint")

    def _is_name(self, text: str) -> bool:
        return is_file_name(text.replace(" ", "") if self.document.is_named else text)

    def _prose(self, line: str) -> None:
        short = _SHORT_DIGEST.match(line)
        first_word = re.split(r"[\s,:;|]", line, maxsplit=1)[0].lstrip("\\")
        if resembles_digest(first_word) or (short and (short[1] or self.number == len(self.lines))):
            self.untagged.digests(first_word)  # This says what is wrong with it.
        if resembles_entry(line):
            raise DamagedLineError(NOT_READ)
        self.in_table = self.in_table or bool(windows.TABLE_HEADER.fullmatch(line))
        self.has_colon_above = line.endswith(":")
        if field := _NAME_FIELD.fullmatch(line):
            self.name_above = field[1] if is_file_name(field[1].replace(" ", "")) else ""
        elif not re.match(r"(?i)(?:file ?)?size *:", line):
            self.name_above = name if self._is_name(name := line.removesuffix(":")) else ""
        self.untagged.heed(line)

    def _add(
        self, form: str, name: str, digest: str, tag: str | None = None, size: int | None = None
    ) -> None:
        digests = {tag: parse_digest(tag, digest)} if tag else self.untagged.digests(digest)
        self.format, self.name_above = self.format or form, ""
        if _PIPE.fullmatch(name):
            self.nameless[self.number] = digests
        else:
            self.entries.add(Claim(name, self.commented_sizes.get(name, size), digests))

    def _name_the_nameless(self) -> None:
        """Only a sidecar, which is about one file, can leave the name out."""
        if not self.nameless:
            return
        self.number = min(self.nameless)
        digests = {name: value for one in self.nameless.values() for name, value in one.items()}
        if self.entries or not self.subject or len(digests) < len(self.nameless):
            raise DamagedLineError(
                "the digest has no file name, or only one for standard input. A digest alone is "
                f"read only from a file of its own, called NAME.{next(iter(digests))}"
            )
        self.format = "sidecar"
        self.entries.add(Claim(self.subject, None, digests))
