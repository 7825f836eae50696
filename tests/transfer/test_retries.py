"""Refusals, rate limits, stalls and bodies that do not end."""

import itertools
import socket
import threading
import time
from contextlib import suppress
from email.utils import formatdate

import pytest

from ledger.transfer import retry, served
from tests.support.server import Answer, in_turn, static

FILES = {"a.bin": b"built bytes" * 100}
QUICK = ("--timeout", "0.2s")


@pytest.fixture(autouse=True)
def recorded(record):
    record(FILES)


@pytest.fixture
def backoff(monkeypatch):
    """The delays that retries asked for. None of them is waited out."""
    delays, real = [], retry._backoff
    monkeypatch.setattr(retry, "_backoff", lambda state: delays.append(real(state)) or 0)
    return delays


@pytest.mark.parametrize(
    ("status", "code", "requests"),
    [
        (404, "missing", 1),
        (410, "missing", 1),
        (400, "unreachable", 1),
        (401, "unreachable", 1),
        (403, "unreachable", 1),
        (304, "unreachable", 1),
        (204, "unreachable", 5),
        (206, "unreachable", 5),
        (408, "unreachable", 5),
        (500, "unreachable", 5),
        (503, "unreachable", 5),
    ],
)
def test_only_not_there_is_missing(serve, check, backoff, status, code, requests):
    host = serve(lambda incoming: Answer(status=status))
    result = check(host.url)
    assert (result.code, result.codes) == (1 if code == "missing" else 3, [code])
    assert len(host.requests) == requests


def test_passing_failures_are_retried_with_growing_delays(serve, check, backoff):
    host = serve(in_turn(*[Answer(status=502)] * 4, static(FILES)))
    assert check(host.url).code == 0
    assert len(backoff) == 4
    assert backoff == sorted(set(backoff))
    assert sum(backoff) < 4


def test_a_first_failure_is_retried_however_late_it_comes(serve, check):
    def slow_then_cut():
        for _ in range(10):
            time.sleep(0.1)
            yield b"x"

    host = serve(in_turn(Answer(slow_then_cut()), static(FILES)))
    assert check(host.url, "--timeout", "0.5s").code == 0


@pytest.mark.parametrize(
    ("status", "headers"), [(429, {"Retry-After": "1"}), (503, {"Retry-After": "1"}), (429, {})]
)
def test_a_rate_limit_is_waited_out_visibly(serve, check, status, headers):
    host = serve(in_turn(Answer(status=status, headers=headers), static(FILES)))
    result = check(host.url)
    assert result.code == 0
    assert "rate limit: waiting 1 s" in result.err


def test_retry_after_may_be_a_date(serve, check):
    tomorrow = {"Retry-After": formatdate(time.time() + 86400, usegmt=True)}
    host = serve(lambda incoming: Answer(status=429, headers=tomorrow))
    result = check(host.url)
    assert (result.codes, len(host.requests)) == (["unreachable"], 1)
    assert "a wait of 86," in result.out


def test_an_impossible_date_is_passed_over(serve, check):
    headers = {"Retry-After": "Mon, 01 Jan 99999999999 00:00:00 GMT"}
    host = serve(in_turn(Answer(status=503, headers=headers), static(FILES)))
    assert check(host.url).code == 0


def test_a_rate_limit_that_never_lifts_is_unreachable(serve, check, backoff):
    host = serve(lambda incoming: Answer(status=429, headers={"Retry-After": "0"}))
    assert check(host.url).codes == ["unreachable"]
    assert len(host.requests) == retry.MAX_RATE_LIMITS + 1


def test_one_failure_does_not_stop_the_others(cli, serve, record, check):
    others = {"b.bin": b"b", "c.bin": b"c", "d.bin": b"d"}
    record(others)
    files = static({**FILES, "d.bin": b"D"})
    host = serve(lambda each: Answer(status=403) if each.path == "/b.bin" else files(each))
    assert check(host.url).code == 1
    rows = cli.rows("select outcome from checks order by name")
    assert [row["outcome"] for row in rows] == ["ok", "unreachable", "missing", "mismatch"]


def test_a_closed_port_is_unreachable(check, backoff):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        result = check(f"http://127.0.0.1:{reserved.getsockname()[1]}", *QUICK)
    assert result.codes == ["unreachable"]


@pytest.mark.parametrize(
    ("start", "drip", "cause"),
    [
        (b"", b"", "stopped answering"),
        (b"HTTP/1.1 200 OK\r\nContent-Length: 1100\r\n\r\nbuilt", b"", "stopped answering"),
        (b"HTTP/1.1 200 OK\r\nContent-Length: 1100\r\n\r\n", b"x", "too slowly"),
        (b"HTTP/1.1 200 OK\r\n\r\n", b"x", "too slowly"),
        (b"HTTP/1.1 200 OK\r\nServer: ", b"x", "too slowly"),
    ],
    ids=["silent", "stalled body", "trickling body", "trickle of no length", "trickling headers"],
)
def test_stalls_and_trickles_end(check, backoff, start, drip, cause):
    over = threading.Event()

    def answer(connection):
        with connection, suppress(OSError):
            connection.recv(65536)
            connection.sendall(start)
            while not over.wait(0.02):
                connection.sendall(drip)

    def accept():
        with suppress(OSError):
            while True:
                threading.Thread(target=answer, args=listener.accept()[:1], daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        result = check(f"http://127.0.0.1:{listener.getsockname()[1]}", *QUICK)
        over.set()
    assert result.codes == ["unreachable"]
    # On a busy machine the drip itself may stall.
    assert cause in result.out or "stopped answering" in result.out


@pytest.mark.parametrize("headers", [{}, {"Content-Length": str(2**50)}])
def test_an_endless_body_is_a_mismatch(serve, check, headers):
    host = serve(lambda incoming: Answer(itertools.repeat(bytes(65536)), headers=headers))
    result = check(host.url)
    assert result.codes == ["mismatch"]
    assert "a larger file" in result.out


def test_one_byte_too_many_is_a_mismatch(serve, check):
    result = check(serve(static({"a.bin": FILES["a.bin"] + b"\n"})).url)
    assert result.codes == ["mismatch"]
    assert "1,101 bytes" in result.out


def test_an_endless_body_is_not_collected(cli, serve, monkeypatch):
    monkeypatch.setattr(served, "MAX_DOWNLOAD", 2**20)
    host = serve(lambda incoming: Answer(itertools.repeat(bytes(65536))))
    assert cli.json("collect", f"{host.url}/b.bin", "--release", "demo@1").code == 3
    assert cli.rows("select name from artifacts") == [{"name": "a.bin"}]
