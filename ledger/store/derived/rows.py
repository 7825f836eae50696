"""A verdict as rows. Each row follows its release's `project`, `version` and a `position`."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence

from ledger.core.artifacts import content_of, likeness, merit
from ledger.core.entries import Record, Retirement, Waiver, Withdrawal, canonical
from ledger.core.findings import Finding
from ledger.core.history import Decision, Stored
from ledger.judge.inventory import Inventory
from ledger.judge.publish.evidence import Evidence, Seen
from ledger.judge.publish.incidents import incidents_at
from ledger.judge.publish.step import PlaceVerdict, PublishVerdict
from ledger.judge.step import StepVerdict
from ledger.judge.verdict import Verdict

Row = tuple[str | int | None, ...]
Steps = Mapping[str, StepVerdict]


def step_rows(steps: Steps) -> Iterator[Row]:
    for name, step in steps.items():
        yield name, step.state, len(step.findings), len(step.waived)


def finding_rows(steps: Steps) -> Iterator[Row]:
    for name, step in steps.items():
        for each in step.every_finding:
            subject = (each.code, each.name, each.location, each.since, _json(each.variant))
            yield name, *subject, each.sha256, each.message, each.reason, each.by, each.rule


def record_rows(
    inventory: Inventory, ignore: Sequence[str], seq_of: Callable[[str], int | None]
) -> Iterator[Row]:
    """Nearly every record is current and alone with its name. Those have no row."""
    records = inventory.history.records
    if len({each.entry.name for each in records}) == len(inventory.current) == len(records):
        return
    conflicted = {each.name for each in inventory.conflicts(ignore)}
    artifacts = defaultdict(list)
    for artifact in inventory.artifacts:
        artifacts[artifact.name].append(artifact)
    for name, namesakes in sorted(inventory.records_by_name.items()):
        if len(namesakes) == 1 and inventory.state_of(namesakes[0]) == "current":
            continue
        contents = {content_of(each.entry): each.entry for each in namesakes}
        numbers = {content: number for number, content in enumerate(contents)}
        likes = _likes(list(contents.values()))
        current = {
            numbers[content_of(e.entry)] for e in namesakes if inventory.state_of(e) == "current"
        }
        best = {content_of(each.records[0]): each for each in artifacts[name]}
        ranked = sorted(namesakes, key=lambda each: merit(each.entry), reverse=True)
        for rank, each in enumerate(ranked):
            state, content = inventory.state_of(each), content_of(each.entry)
            number = numbers[content]
            is_current = state == "current"
            stands_for = best.pop(content, None) if is_current else None
            size = stands_for.size if stands_for else None
            is_conflict = is_current and name in conflicted and not current <= likes[number].keys()
            facts = (state, rank, int(stands_for is not None), size, int(is_conflict))
            like = _json({str(other): how for other, how in likes[number].items()})
            yield seq_of(each.batch), each.line, name, *facts, number, like


def _likes(contents: Sequence[Record]) -> list[dict[int, str]]:
    """For each content, those from which it does not differ. Two measurements always do."""
    likes = [{number: "agree"} for number in range(len(contents))]
    plain: dict[str, list[int]] = defaultdict(list)
    for number, each in enumerate(contents):
        plain["" if each.wrapper else each.digests.get("sha256", "")].append(number)
    for number, each in enumerate(contents):
        key = "" if each.wrapper else each.digests.get("sha256", "")
        for other in plain[key] + plain[""] if key else range(len(contents)):
            if (how := likeness(each, contents[other])) != "differ":
                likes[number][other] = how
    return likes


def served_rows(publish: PublishVerdict) -> Iterator[Row]:
    """For each name at each place: how it stands, its latest check, and its last match."""
    for verdict in publish.places:
        yield from _served_at(verdict)
    for each in publish.homeless:
        yield None, each.name, "unchecked", 1, 0, each.sha256, *[None] * 7


def _served_at(verdict: PlaceVerdict) -> Iterator[Row]:
    evidence, address = verdict.place.evidence, verdict.place.address
    counting = {each.name for each in verdict.counting if each.artifact and not each.excused_at}
    waived = {e.name for e in verdict.counting if e.artifact and e.excused_at and verdict.is_owed}
    states = {each.name: each for each in verdict.files.states}
    for name in sorted(evidence.by_name.keys() | counting):
        last, state = verdict.latest_check(name), states.get(name)
        if last or name in counting:
            artifact = state.artifact if state else None
            sha256 = artifact.sha256 if artifact else None
            matched = evidence.last_match(name, sha256)
            weight = (int(name in counting), int(name in waived))
            standing = (state.state if state else None, *weight, sha256)
            matched_at = evidence.last_time(matched) if matched else None
            yield address, name, *standing, *_check(evidence, last), matched_at


def _check(evidence: Evidence, seen: Seen | None) -> Row:
    if seen is None:
        return (None,) * 6
    sighting = seen.sighting
    served = (sighting.served_size, sighting.served_sha256)
    if seen.outcome == "ok":
        served = (sighting.size, sighting.sha256)
    return seen.outcome, evidence.last_time(seen), sighting.sha256, *served, sighting.message


def gap_rows(verdict: Verdict, steps: Steps) -> Iterator[Row]:
    build, publish = steps["build"], steps["publish"]
    for each in build.every_finding:
        if each.code == "missing":
            gap = (
                "withdrawn" if verdict.building.was_withdrawn(each.variant or {}) else "never built"
            )
            yield _gap(gap, each.variant, None, None, each)
        elif each.code == "unchecked" and not each.name:
            yield _gap("unknown: no matrix says what is expected", None, None, None, each)
    if not isinstance(publish, PublishVerdict):
        yield _gap("unknown: the locations cannot be judged", None, None, None, publish.findings[0])
        return
    for artifact in publish.homeless:
        yield _gap("never published", artifact.variant, artifact.name, None, None)
    for host in publish.hosts:
        for state in host.due_states:
            if state.artifact and (state.state != "ok" or host.is_draft):
                was_served = host.place.evidence.last_match(state.name, state.artifact.sha256)
                is_lost = was_served and not host.is_draft
                gap = "no longer verified" if is_lost else "never published"
                yield _gap(
                    gap, state.artifact.variant, state.name, host.place.address, state.finding
                )


def _gap(
    gap: str, variant: dict[str, str] | None, name: str | None, at: str | None, why: Finding | None
) -> Row:
    text = None if variant is None else canonical(variant).decode()
    return gap, text, name, at, why.code if why else "unchecked", why.reason if why else None


def incident_rows(publish: PublishVerdict) -> Iterator[Row]:
    """The files of one outage share a row."""
    for verdict in publish.places:
        alike: defaultdict[Row, list[str]] = defaultdict(list)
        for each in incidents_at(verdict):
            times = (each.last_good_at, each.first_bad_at, each.mended_at)
            alike[",".join(each.outcomes), *times, each.ended_by] += each.names
        for course, names in alike.items():
            yield verdict.place.address, canonical(sorted(names)).decode(), *course


def decision_rows(inventory: Inventory) -> Iterator[Row]:
    """Each has its time, kind, subject, author and reason, its id, and what has replaced it."""
    history = inventory.history
    successors = {old.sha256: e.sha256 for e, m in inventory.manifests for old in m.supersedes}
    for entry, manifest in inventory.manifests:
        at, who = manifest.created_at, entry.signer.get("identity") or entry.signer.get("key")
        yield at, "signed", entry.sha256, who, None, entry.sha256, successors.get(entry.sha256)
        for old in manifest.supersedes:
            yield at, "superseded", old.sha256, who, old.reason, None, None
    revocations = {each.entry.revokes: each for each in history.revocations}
    for each in filter(inventory.concerns_release, history.decisions):
        decision, revocation = each.entry, revocations.get(each.id)
        kind, subject = _described(each)
        taken_back = revocation.id if revocation else None
        yield decision.at, kind, subject, decision.by, decision.reason, each.id, taken_back
        if revocation:
            at, by, reason = revocation.entry.at, revocation.entry.by, revocation.entry.reason
            yield at, "revoked", f"{kind} {subject}", by, reason, taken_back, None
    adopted = {(e.at, e.entry.name, a): None for e in history.records if (a := e.entry.adoption)}
    for at, name, adoption in reversed(adopted):
        yield at, "adopted", name, adoption.by, adoption.reason, None, None
    why = "a later attempt of its job"
    for record in inventory.superseded_records:
        yield record.at, "superseded", record.entry.name, None, why, None, None


def _described(stored: Stored[Decision]) -> tuple[str, str]:
    match stored.entry:
        case Withdrawal(name=name):
            return "withdrawn", name
        case Waiver(code=code, glob=glob, variant=variant):
            return "waived", f"{code} {glob or _json(variant) or 'at a location'}"
        case Retirement(location=location):
            return "retired", location or "the release"


def _json(mapping: dict[str, str] | None) -> str | None:
    return canonical(mapping).decode() if mapping else None
