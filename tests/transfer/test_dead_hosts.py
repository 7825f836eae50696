"""What one client remembers: listings, dead hosts and idle connections."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from ledger.core.errors import NotThereError, UnreachableError
from ledger.transfer import retry, transport
from ledger.transfer.client import Http
from ledger.transfer.request import Request
from tests.support.server import Answer


@pytest.fixture
def http(monkeypatch):
    monkeypatch.setattr(retry, "_backoff", lambda state: 0)
    with Http(timeout=0.5) as client:
        yield client


@pytest.fixture
def attempts(monkeypatch):
    """The paths that were sent, or that a connection was sought for."""
    paths, real = [], transport.PooledTransport.handle_request

    def counted(self, request):
        paths.append(request.url.path)
        return real(self, request)

    monkeypatch.setattr(transport.PooledTransport, "handle_request", counted)
    return paths


def failure(http, url):
    with pytest.raises(UnreachableError) as error:
        http.get(Request(url), 100)
    return str(error.value)


def test_many_threads_share_one_fetch(http):
    calls, together = [], threading.Barrier(8)

    def ask(_):
        together.wait()
        return http.once("key", lambda: calls.append(1) or http.once("inner", object))

    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(ask, range(8)))) == len(calls) == 1


def test_an_error_is_remembered_until_it_is_forgotten(http):
    def absent():
        raise NotThereError("no such project")

    for fetch in (absent, list):
        with pytest.raises(NotThereError, match="no such project"):
            http.once("key", fetch)
    http.forget()
    assert http.once("key", list) == []


def test_a_host_that_refuses_is_given_up_once(http, attempts, serve):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{reserved.getsockname()[1]}"
        assert len({failure(http, f"{url}/{number}") for number in range(300)}) == 1
        assert set(attempts) == {"/0"}
        assert http.get(Request(serve(lambda incoming: Answer(b"up")).url), 9).body == b"up"
        http.forget()
        failure(http, f"{url}/again")
    assert "/again" in attempts


def test_a_silent_host_is_given_up_once(http, attempts):
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(8) as pool:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        first = failure(http, f"{url}/first")
        assert set(pool.map(lambda n: failure(http, f"{url}/{n}"), range(300))) == {first}
    assert [path for path in attempts if path != "/first"] == ["/"]


@pytest.mark.parametrize("fault", ["silent", "error", "redirect"])
def test_bad_files_do_not_condemn_a_living_host(http, serve, fault):
    over = threading.Event()

    def answer(incoming):
        if not incoming.path.startswith("/bad"):
            return Answer(b"good", 404 if incoming.path == "/" else 200)
        if fault == "silent":
            over.wait()
        return Answer(status=302 if fault == "redirect" else 500, headers={"Location": dead})

    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        dead, host = f"http://127.0.0.1:{reserved.getsockname()[1]}/", serve(answer)
        failure(http, f"{host.url}/bad1")
        failure(http, f"{host.url}/bad2")
        over.set()
    assert http.get(Request(f"{host.url}/good"), 9).body == b"good"


def test_idle_connections_are_capped_over_all_hosts(http, serve, monkeypatch):
    monkeypatch.setattr(transport, "MAX_IDLE_ELSEWHERE", 2)
    sockets, real = [], socket.socket.connect
    monkeypatch.setattr(socket.socket, "connect", lambda s, to: sockets.append(s) or real(s, to))
    hosts = [serve(lambda incoming: Answer(b"up")) for _ in range(8)]
    for host in hosts * 2:
        assert http.get(Request(host.url), 9).body == b"up"
        assert sum(each.fileno() >= 0 for each in sockets) <= 3
