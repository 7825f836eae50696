"""From the view to HTML. Whatever came from the ledger is escaped, and is never a link."""

import base64
import re
import shlex
from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import chain
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from ledger.core.clock import age
from ledger.core.entries import canonical
from ledger.core.findings import EXIT_CODES, Finding, tone_of
from ledger.core.matrix.grid import GridRow
from ledger.core.meter import sha256_hex
from ledger.core.model import describe_variant, plural
from ledger.core.text import spelt_out
from ledger.core.version import VERSION
from ledger.operations.report.groups import FOLDED_FROM, since_of
from ledger.operations.report.standing import STATES, UNCOUNTED
from ledger.operations.report.view import Page

_SIGNS = {"good": "✓", "bad": "✕", "unknown": "?", "waived": "~"}


def render(page: Page) -> str:
    loader = PackageLoader(__package__)
    absolute = [path for path in (page.ledger, page.settings) if path and path.is_absolute()]
    legible = partial(_legible, most=page.caps.characters, absolute=absolute)
    environment = Environment(
        loader=loader,
        autoescape=True,
        undefined=StrictUndefined,
        finalize=legible,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # Each template is used once, so folding its constants only costs time.
    )
    environment.filters.update(
        age=lambda moment: age(moment, page.written_at),
        failures_first=_failures_first,
        flat=chain.from_iterable,
        growth=_growth,
        moment=_moment,
        number="{:,}".format,
        plural=plural,
        quoted=lambda value: shlex.quote(str(value)),
        short_digests=lambda text: _short_digests(escape(legible(text))),
        sign=lambda state: _SIGNS[tone_of(state)],
        since=since_of,
        size=_size,
        states=_states,
        subject_and_detail=_subject_and_detail,
        tone=tone_of,
        variant=describe_variant,
    )
    environment.globals.update(caps=page.caps, folded_from=FOLDED_FROM, version=VERSION)
    # A browser turns CRLF into LF before it hashes, and a Windows checkout may have CRLF.
    style, script = (
        loader.get_source(environment, name)[0].replace("\r\n", "\n")
        for name in ("page.css", "search.js")
    )
    policy = (
        f"default-src 'none'; style-src {_allowed(style)}; script-src {_allowed(script)}; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    return environment.get_template("page.html").render(
        page=page,
        style=Markup(style),
        script=Markup(script),
        policy=Markup(policy),
        index=_search_index(page),
    )


def _search_index(page: Page) -> Markup:
    """JSON in which no text can end its element, or begin a comment."""
    states = (*EXIT_CODES, *STATES.values(), *UNCOUNTED)
    badges = {state: (tone_of(state), _SIGNS[tone_of(state)]) for state in states}
    data = canonical({"badges": badges, "releases": page.index.releases})
    return Markup(data.decode().replace("<", "\\u003c"))


def _allowed(inline: str) -> str:
    return f"'sha256-{base64.b64encode(bytes.fromhex(sha256_hex(inline.encode()))).decode()}'"


def _legible(value: object, most: int, absolute: Sequence[Path]) -> object:
    if isinstance(value, Markup):
        return value
    text = "" if value is None else str(value)
    for path in absolute:  # The page is handed on, and messages quote paths as they were given.
        text = text.replace(str(path), path.name)
    if len(text) > most:
        text = f"{text[:most]}… ({len(text) - most:,} more characters)"
    return spelt_out(text)


def _short_digests(text: Markup) -> Markup:
    """A whole digest would fill the one line that a folded message has on a screen."""
    tail = r"(?<=sha256:[0-9a-f]{8})[0-9a-f]{56}"
    return Markup(re.sub(tail, r'<span class="tail">\g<0></span>', str(text)))


def _failures_first(rows: Sequence[GridRow], most: int) -> Sequence[GridRow]:
    """Only where some rows will be cut: otherwise grids are easier to compare in one order."""
    if len(rows) <= most:
        return rows
    return sorted(rows, key=lambda row: set(row.states) <= {"ok", None})


def _states(rows: Sequence[GridRow]) -> list[tuple[str, int]]:
    return Counter(state for row in rows for state in row.states if state).most_common()


def _subject_and_detail(finding: Finding) -> tuple[str, str]:
    """A message is long, and its opening words make a headline. The row names the release."""
    for subject in (f"{finding.name} at {finding.location}", finding.name):
        if subject and finding.message.startswith(f"{subject}: "):
            return subject, finding.message.removeprefix(f"{subject}: ")
    headline, _, rest = finding.message.removeprefix(f"{finding.release} ").partition(". ")
    return headline, rest


def _moment(stamp: object) -> str:
    return str(stamp or "")[:16].replace("T", " ")


def _size(size: int | None) -> str:
    if size is None:
        return "unknown"
    for unit, length in (("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10)):
        if size >= length:
            return f"{size / length:,.1f} {unit}"
    return f"{size} B"


def _growth(old: int | None, new: int | None) -> str:
    if old is None or new is None:
        return ""
    if old == new:
        return "same"
    return f"{(new - old) / old:+,.1%}" if old else f"+{_size(new)}"
