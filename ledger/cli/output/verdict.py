"""Findings and notes as lines, which end with what to do next."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from ledger.cli.commands import COMMANDS
from ledger.cli.output.page import Line, Tone
from ledger.core.findings import Finding, Result, tone_of
from ledger.core.model import plural, some_of
lazy from ledger.core.names.versions import in_version_order

MOST_UNGROUPED = 30
"""About a screenful. Beyond it, only the first few of each kind are printed in full."""
_EXAMPLES = 3
_OF_A_HOST = ("missing", "unreachable", "expired")
"""One cause, such as an upload that is still to come, gives these for every file at a host."""
_MOST_RELEASES_NAMED = 100


def verdict_lines(result: Result, *, grouped: bool = True) -> Iterator[Line]:
    def lines(findings: Sequence[Finding]) -> Iterator[Line]:
        if not grouped:
            return map(_line, findings)
        return _grouped(findings) if len(findings) > MOST_UNGROUPED else _folded(findings)

    notes = [Finding("note", text) for text in result.notes]
    yield from lines([each for each in notes if not _is_advice(each)])
    yield from lines(result.waived)
    yield from lines(result.findings)
    if len(result.findings) > 1:
        counts = Counter(finding.code for finding in result.findings).most_common()
        yield Line("Not ok: " + ", ".join(f"{n:,} {code}" for code, n in counts), "heading")
    yield from (Line(each.text) for each in lines(list(filter(_is_advice, notes))))


def _is_advice(note: Finding) -> bool:
    return any(word in COMMANDS for word in re.findall(r"\bledger (\w+)", note.message))


def _line(finding: Finding, instead: str | None = None) -> Line:
    text = f"{finding.code}: {instead or finding.message}"
    if finding.reason is not None:
        return Line(f"waived {text} (by {finding.by}, reason: {finding.reason})", "unknown")
    tone: Tone = "faint" if finding.code == "note" else tone_of(finding.code)
    return Line(text, tone)


def _folded(findings: Sequence[Finding]) -> Iterator[Line]:
    """In their order, and with every name. What a host says of several files is said once."""
    groups: dict[object, list[Finding]] = defaultdict(list)
    for number, each in enumerate(findings):
        is_shared = each.code in _OF_A_HOST and each.location and each.name
        groups[(each.release, each.location, _kind(each)) if is_shared else number].append(each)
    for first, *rest in groups.values():
        yield _line(first)
        if len(rest) > 1:
            names = ", ".join(each.name or "" for each in rest)
            yield _line(first, f"and {len(rest)} more like this: {names}")
        else:
            yield from map(_line, rest)


def _grouped(findings: Sequence[Finding]) -> Iterator[Line]:
    groups: dict[object, list[Finding]] = defaultdict(list)
    for each in findings:
        groups[_kind(each)].append(each)
    # The rare ones come last, where they stay on the screen.
    for alike in sorted(groups.values(), key=len, reverse=True):
        shown = len(alike) if len(alike) <= _EXAMPLES + 1 else _EXAMPLES
        yield from map(_line, alike[:shown])
        if rest := alike[shown:]:
            text = f"and {len(rest):,} more like these{_subjects(rest)}. --json lists them all"
            yield _line(rest[0], text)


def _kind(finding: Finding) -> object:
    """Equal for findings that say the same of other files or versions at the same host."""
    text, place = finding.message, finding.location or ""
    if finding.name:
        text = re.sub(r"\S*\0\S*", "0", text.replace(finding.name, "\0"))
    if finding.release:
        place = place.replace(finding.release.version, "")
    wording = re.sub(r"(?<!\S)(?<!HTTP )[^\s\d=]*[\d=]\S*", "", text)
    return finding.code, finding.rule, finding.reason, finding.by, place, wording


def _subjects(findings: Sequence[Finding]) -> str:
    """Releases are named generously: one that nobody built may be among forty old ones."""
    releases = in_version_order({each.release for each in findings if each.release})
    if len(releases) > 1:
        named = ", ".join(map(str, releases[-_MOST_RELEASES_NAMED:]))
        earlier = "..., " if len(releases) > _MOST_RELEASES_NAMED else ""
        return f", in {plural(len(releases), 'release')}: {earlier}{named}"
    names = {each.name for each in findings if each.name}
    return f": {some_of(names, 10)}" if names else ""
