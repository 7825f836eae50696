"""Taking up a TLS session again, which must save work and never widen what is trusted."""

import ssl

import pytest

from ledger.core.errors import UnreachableError
from ledger.transfer.client import Http
from ledger.transfer.request import Request
from tests.support.server import Answer


@pytest.fixture(params=[ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3], ids=["1.2", "1.3"])
def host(request, serve, tls):
    """It hangs up after each answer, so that each request needs a handshake."""
    tls.maximum_version = request.param
    return serve(lambda incoming: Answer(b"body", headers={"Connection": "close"}), tls)


def get(http, url):
    return http.get(Request(url), 100).body


def test_only_the_first_connection_checks_the_certificate(host, tls):
    with Http() as http:
        assert [get(http, host.url) for _ in range(4)] == [b"body"] * 4
    assert tls.session_stats()["hits"] == 3


def test_a_session_does_not_vouch_for_another_name(host):
    with Http() as http:
        get(http, host.url)
        with pytest.raises(UnreachableError, match="not trusted"):
            get(http, host.url.replace("127.0.0.1", "localhost"))


def test_a_host_that_fails_a_handshake_is_offered_no_session_again(host, tls):
    with Http() as http:
        get(http, host.url)
        alerts = [ssl.ALERT_DESCRIPTION_HANDSHAKE_FAILURE]
        tls.sni_callback = lambda *arguments: alerts.pop() if alerts else None
        assert get(http, host.url) == b"body"
        resumed = tls.session_stats()["hits"]
        assert get(http, host.url) == b"body"
    assert (alerts, tls.session_stats()["hits"]) == ([], resumed)
