"""Error annotations and the step summary on GitHub Actions."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence

from ledger.cli.output import terminal
from ledger.cli.output.page import Element, as_markdown, printable
from ledger.core.errors import LedgerError
from ledger.core.findings import EXIT_CODES, Finding

MAX_ANNOTATIONS = 10
"""GitHub shows no more errors than this for one step, and drops the rest without a word."""
MAX_SUMMARY_SIZE = 2**20
"""GitHub drops a step's whole summary if it is any larger."""
_CUT_SHORT = b"\n\nThis summary was cut short. --json gives all of it.\n"


def annotations(findings: Sequence[Finding]) -> str:
    """One for each finding. If there are too many, the last counts those that are left out."""
    errors = [(each.code, each.message) for each in findings]
    if len(errors) > MAX_ANNOTATIONS:
        ranked = _most_telling_first(findings)
        shown, rest = ranked[: MAX_ANNOTATIONS - 1], ranked[MAX_ANNOTATIONS - 1 :]
        counts = Counter(each.code for each in rest).most_common()
        summary = ", ".join(f"{count:,} {code}" for code, count in counts)
        errors = [(each.code, each.message) for each in shown]
        errors.append(
            (f"found {len(rest):,} more", f"{summary}. See the log and the job's summary")
        )
    return "".join(f"::error title=ledger {title}::{_escaped(text)}\n" for title, text in errors)


def _most_telling_first(findings: Sequence[Finding]) -> list[Finding]:
    """The codes take turns, integrity findings first, so that an outage cannot hide a mismatch."""
    seen: Counter[str] = Counter()

    def rank(finding: Finding) -> tuple[int, int]:
        seen[finding.code] += 1
        return seen[finding.code], EXIT_CODES[finding.code]

    return sorted(findings, key=rank)


def refuse_commands_in(data: str) -> None:
    """A listing must be exact, so it cannot be escaped; and a pipe may lead to the job's log."""
    for line in [] if terminal.is_redirected_to_file() else data.splitlines():
        if line.lstrip().startswith("::") or "##[" in line:
            raise LedgerError(f"the runner would obey the line {line!r}. Redirect this to a file")


def append_summary(elements: Iterable[Element]) -> None:
    path = os.environ.get("GITHUB_STEP_SUMMARY")
    if not path:
        return
    text = as_markdown(elements).encode() + b"\n"
    try:
        with open(path, "ab") as summary:
            # Leaves half of the room to the later commands of the same step.
            room = (MAX_SUMMARY_SIZE - summary.tell()) // 2
            if len(text) <= room:
                summary.write(text)
            elif room > len(_CUT_SHORT):
                summary.write(text[: room - len(_CUT_SHORT)].rpartition(b"\n")[0] + _CUT_SHORT)
    except OSError as error:  # The verdict stands, whether or not it can be decorated.
        terminal.warn(f"cannot write the step summary: {error.strerror}\n")


def _escaped(message: str) -> str:
    return printable(message.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"))
