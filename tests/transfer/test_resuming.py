"""Cut connections, resumed transfers and ranges."""

import random
import time
from dataclasses import replace

import pytest

from ledger.transfer import download
from tests.support.server import Answer, chunked, in_turn, static

BODY = random.Random(1).randbytes(2**20)
OTHER = random.Random(2).randbytes(2**20)
WHOLE = static({"a.bin": BODY})
QUICK = ("--timeout", "0.3s")


@pytest.fixture(autouse=True)
def recorded(record):
    record({"a.bin": BODY})


def cut(handler, after):
    return lambda incoming: replace(handler(incoming), cut_after=after)


def ranges(host):
    return [each.headers["Range"] for each in host.requests]


def test_a_transfer_resumes_for_as_long_as_it_advances(serve, check):
    host = serve(cut(WHOLE, 100_000))
    assert check(host.url).code == 0
    assert ranges(host) == [None, *(f"bytes={n}00000-" for n in range(1, 11))]


@pytest.mark.parametrize("headers", [{}, {"ETag": 'W/"weak"'}])
def test_without_a_strong_etag_it_starts_again(serve, check, headers):
    host = serve(in_turn(Answer(OTHER, headers=headers, cut_after=1000), Answer(BODY)))
    assert check(host.url).code == 0
    assert ranges(host) == [None, None]


def test_a_file_replaced_midway_is_judged_whole(serve, check):
    altered = static({"a.bin": b"!" + BODY[1:]})
    assert check(serve(in_turn(cut(WHOLE, 1000), altered)).url).codes == ["mismatch"]
    assert check(serve(in_turn(cut(altered, 1000), WHOLE)).url).code == 0


@pytest.mark.parametrize("fault", ["refused", "other offset", "other bytes"])
def test_a_host_that_botches_ranges_raises_no_alarm(serve, check, fault):
    def resume(incoming):
        right = WHOLE(incoming)
        from_start = {"Content-Range": f"bytes 0-{len(BODY) - 1}/{len(BODY)}"}
        return {
            "refused": Answer(status=416),
            "other offset": Answer(BODY, 206, right.headers | from_start),
            "other bytes": replace(right, body=BODY[: len(right.body)]),
        }[fault]

    assert check(serve(in_turn(cut(WHOLE, 1000), resume, WHOLE)).url).code == 0


@pytest.mark.parametrize(
    "answer",
    [
        Answer(BODY, cut_after=1000),
        Answer([BODY[:1000]]),
        replace(chunked(BODY[:1000]), body=chunked(BODY[:1000]).body[:1]),
    ],
    ids=["short of its length", "ended by closing", "no last chunk"],
)
def test_a_cut_off_body_is_unreachable(serve, check, answer):
    assert check(serve(lambda incoming: answer).url, *QUICK).codes == ["unreachable"]


@pytest.mark.parametrize("answer", [Answer(BODY[:1000]), chunked(BODY[:1000]), Answer([OTHER])])
def test_other_bytes_that_came_whole_are_a_mismatch(serve, check, answer):
    assert check(serve(lambda incoming: answer).url).codes == ["mismatch"]


def test_a_whole_body_needs_no_length(serve, check):
    assert check(serve(lambda incoming: Answer([BODY])).url).code == 0


def test_a_claim_without_a_size_cannot_tell_a_cut_from_other_bytes(cli, serve):
    listing = cli("list", "demo@1", "--format", "sha256sums").out.encode()
    cli.ok("import", "-", "--release", "demo@2", stdin=listing)
    host = serve(lambda incoming: Answer([BODY[:1000]]))
    assert cli.json("check", "demo@2", "--at", f"{host.url}/").codes == ["unreachable"]


@pytest.mark.parametrize("fault", [None, "ignored", "refused", "altered"])
def test_a_throttled_file_is_fetched_in_ranges(serve, check, monkeypatch, fault):
    monkeypatch.setattr(download, "RANGE_SIZE", 2**16)
    monkeypatch.setattr(download, "MIN_RANGED_SIZE", 2**17)
    body = BODY[:-1] + b"!" if fault == "altered" else BODY

    def slowly():
        time.sleep(0.4)
        yield body

    def throttled(incoming):
        answer = static({"a.bin": body})(incoming)
        if not incoming.headers["Range"]:
            return Answer(slowly(), headers=answer.headers | {"Content-Length": str(len(body))})
        return {"ignored": Answer(body), "refused": Answer(status=416)}.get(fault, answer)

    host = serve(throttled)
    assert check(host.url).codes == (["mismatch"] if fault == "altered" else [])
    assert any(span and not span.endswith("-") for span in ranges(host))
