"""`ledger show`."""

from collections.abc import Iterator
from itertools import groupby
from typing import Annotated

from typer import Argument

import ledger
from ledger.cli.options import Common
from ledger.cli.output.outcome import Outcome
from ledger.cli.output.page import Element, Line, Table, size_text
from ledger.core.attestations import describe_certificate
from ledger.core.code_signing import SIGNATURE_ALONE
from ledger.core.model import Release, describe_variant
from ledger.core.signers import describe_signer
lazy from ledger.operations.query.show import Story


def command(
    common: Common,
    subject: Annotated[
        str, Argument(metavar="FILE|DIGEST|NAME", help="The start of a digest will do.")
    ],
) -> Outcome:
    """Tell the story of a file, a digest or a name, as an artifact or as a member.

    Example: ledger show ~/Downloads/mystery.whl
    """
    result = ledger.show(subject, db=common.db)

    def page() -> Iterator[Element]:
        for story in result.artifacts:
            yield Line(f"{story.name} in {story.release}", "heading")
            yield from (Line(f"  {key:<11} {text}") for key, text in _facts(story))
        if result.members:
            rows = [
                (
                    each.path,
                    each.sha256[:12],
                    each.artifact,
                    str(Release(each.project, each.version)),
                    each.state,
                )
                for each in result.members
            ]
            yield Table(("member", "sha256", "inside", "release", "state"), rows)

    return Outcome(result, page)


def _facts(story: Story) -> Iterator[tuple[str, str]]:
    yield "state", f"{story.state}, {'measured' if story.measured else 'only claimed'}"
    yield "size", size_text(story.size)
    yield from story.digests.items()
    if story.variant:
        yield "variant", describe_variant(story.variant)
    inside = f", inside {story.inside}" if story.inside else ""
    yield "recorded", f"{story.recorded_at[:19]}Z from {story.provenance}{inside}"
    if story.collected_by:
        yield "collected by", story.collected_by
    if build := story.build:
        stated = {"commit": build.commit, "toolchain": build.toolchain, "image": build.image}
        yield from ((key, text) for key, text in stated.items() if text)
        if build.inputs:
            yield "inputs", f"{len(build.inputs):,}; see the view build_inputs"
    if old := story.replaces:
        yield "replaces", old.sha256 + (f"; {SIGNATURE_ALONE}" if old.signature_only else "")
    yield from (("replaced by", each) for each in story.replaced_by)
    for certificate in story.attested:
        yield "attested", f"by {describe_certificate(certificate)}, says an attestation"
        stated = {"commit": certificate.commit, "identity": certificate.identity}
        yield from ((f"  {key}", text) for key, text in stated.items() if text)
    yield from (("attestation", doubt) for doubt in story.attestation_doubts)
    yield from (("bad archive", problem) for problem in story.problems)
    for signature in story.signatures:
        who = describe_signer(signature.signer)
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
