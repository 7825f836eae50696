"""The commands that look things up: list and show."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import ledger
from ledger.cli.options import Common, one_of
from ledger.cli.outcome import Outcome
from ledger.cli.page import Block, Line, Table, size_text
from ledger.core.model import describe_variant, plural

if TYPE_CHECKING:
    from ledger.operations.show import Story

_FORMATS = ("table", "csv", "sha256sums", "bsd", "gentoo", "record")


def list_command(
    common: Common,
    release: Annotated[
        str | None, Argument(metavar="RELEASE", help="Default: a list of the releases.")
    ] = None,
    format: Annotated[
        str, Option("--format", metavar="F", help=f"{', '.join(_FORMATS)}.")
    ] = "table",
) -> Outcome:
    """List the releases, or the artifacts of one.

    Example: ledger list demo@1.0 --format sha256sums > SHA256SUMS
    """
    format = one_of(format, _FORMATS, "--format")
    if release is None:
        return _releases(common, format)
    result = ledger.list_artifacts(
        release, format=None if format == "table" else format, db=common.db
    )
    summary = Line(f"{result.release}: {plural(len(result.artifacts), 'artifact')}", "heading")
    return Outcome(result, lambda: [artifact_table(result.artifacts), summary], result.text)


def show_command(
    common: Common,
    subject: Annotated[
        str, Argument(metavar="FILE|DIGEST|NAME", help="The start of a digest will do.")
    ],
) -> Outcome:
    """Tell the story of a file, a digest or a name, as an artifact or as a member.

    Example: ledger show ~/Downloads/mystery.whl
    """
    result = ledger.show(subject, db=common.db)

    def page() -> Iterator[Block]:
        for story in result.artifacts:
            yield Line(f"{story.name} in {story.release}", "heading")
            yield from (Line(f"  {key:<11} {text}") for key, text in _facts(story))
        if result.members:
            rows = [
                (
                    each.path,
                    each.sha256[:12],
                    each.artifact,
                    f"{each.project}@{each.version}",
                    each.state,
                )
                for each in result.members
            ]
            yield Table(("member", "sha256", "inside", "release", "state"), rows)

    return Outcome(result, page)


def artifact_table(artifacts: Sequence["ledger.Artifact"]) -> Table:
    def state(artifact: "ledger.Artifact") -> str:
        measured = "measured" if artifact.measured else "claimed"
        return f"{measured}, yanked" if "yanked" in artifact.details else measured

    rows = [
        (
            each.name,
            each.details.get("size_shown", "?") if each.size is None else size_text(each.size),
            (each.sha256 or "-")[:12],
            describe_variant(each.variant),
            state(each),
        )
        for each in artifacts
    ]
    return Table(("name", "size", "sha256", "variant", "state"), rows)


def _releases(common: Common, format: str) -> Outcome:
    if format not in ("table", "csv"):
        raise ledger.LedgerError(f"--format {format} needs a release: ledger list PROJECT@VERSION")
    result = ledger.list_releases(db=common.db)
    headers = ("release", "artifacts", "measured", "size", "manifests", "recorded")
    rows = [
        (
            f"{r.project}@{r.version}",
            r.artifacts,
            r.measured,
            r.size,
            r.manifests,
            r.recorded_at[:10],
        )
        for r in result.releases
    ]
    cells = [[cell if isinstance(cell, str) else size_text(cell) for cell in row] for row in rows]
    table = Table(headers, cells)
    if format == "table":
        return Outcome(result, lambda: [table])
    from ledger.listings.spreadsheet import csv_text

    return Outcome(result, lambda: [table], csv_text(headers, rows))


def _facts(story: "Story") -> Iterator[tuple[str, str]]:
    yield "state", f"{story.state}, {'measured' if story.measured else 'only claimed'}"
    yield "size", size_text(story.size)
    yield from story.digests.items()
    if story.variant:
        yield "variant", describe_variant(story.variant)
    inside = f", inside {story.inside}" if story.inside else ""
    yield "recorded", f"{story.recorded_at[:19]}Z from {story.provenance}{inside}"
    if build := story.build:
        stated = {"commit": build.commit, "toolchain": build.toolchain, "image": build.image}
        yield from ((key, text) for key, text in stated.items() if text)
        if build.inputs:
            yield "inputs", f"{len(build.inputs):,}; see the view build_inputs"
    yield from (("bad archive", problem) for problem in story.problems)
    for signature in story.signatures:
        who = " ".join(signature.signer.values())
        fate = ", since superseded" if signature.superseded else ""
        yield "signed", f"{signature.signed_at[:19]}Z by {who}{fate}"
    by_place = sorted(story.checks, key=lambda check: check.location)
    for (location, outcome), run in groupby(
        by_place, lambda check: (check.location, check.outcome)
    ):
        times = [f"{check.at[:19]}Z" for check in run]
        span = f"{times[0]} to {times[-1]}, {len(times):,} times" if times[1:] else times[0]
        yield "checked", f"{outcome} at {location}: {span}"
    for withdrawal in story.withdrawals:
        yield "withdrawn", f"{withdrawal.at[:19]}Z by {withdrawal.by}: {withdrawal.reason}"
