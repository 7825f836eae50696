"""Redirects, credentials, certificates and proxies."""

import logging
from pathlib import Path

import pytest
import trustme

from ledger.transfer.logins import basic
from tests.support.server import Answer, in_turn, redirect, static

FILES = {"a.bin": b"built bytes"}
QUICK = ("--timeout", "0.3s")


@pytest.fixture(autouse=True)
def recorded(record):
    record(FILES)


def with_login(url, login):
    return url.replace("://", f"://{login}@")


def logins(host, header="Authorization"):
    return [each.headers[header] for each in host.requests]


def test_a_password_follows_redirects_within_its_origin_only(serve, check, caplog):
    caplog.set_level(logging.DEBUG)
    storage = serve(static(FILES))
    host = serve(in_turn(redirect("/moved"), redirect(f"{storage.url}/a.bin?sig=SECRET")))
    result = check(with_login(host.url, "me:SECRET%40"))
    assert result.code == 0
    assert logins(host) == [basic("me", "SECRET@")] * 2
    assert logins(storage) == [None]
    assert "SECRET" not in result.text + caplog.text
    assert b"SECRET" not in Path("ledger.db").read_bytes()


@pytest.mark.parametrize(
    "answer", [Answer(status=404), Answer(status=500), Answer(b"other"), redirect("?sig=SECRET")]
)
def test_no_failure_quotes_a_query(cli, serve, caplog, answer):
    caplog.set_level(logging.DEBUG)
    host = serve(lambda incoming: answer)
    url = with_login(host.url, "me:SECRET")
    checked = cli.json("check", "demo@1", "--at", f"{url}/{{name}}?sig=SECRET", *QUICK)
    collected = cli.json("collect", f"{url}/b.bin?sig=SECRET", "--release", "demo@2", *QUICK)
    assert checked.code in (1, 3)
    assert host.requests[0].query == {"sig": "SECRET"}
    assert "SECRET" not in checked.text + collected.text + caplog.text
    assert b"SECRET" not in Path("ledger.db").read_bytes()


@pytest.mark.parametrize("target", ["/a.bin", "ftp://127.0.0.1/a.bin", "http://[", "file:a.bin"])
def test_a_redirect_that_leads_nowhere_is_unreachable(serve, check, target):
    assert check(serve(lambda incoming: redirect(target)).url, *QUICK).codes == ["unreachable"]


def test_there_is_no_downgrade_from_https(serve, check, tls):
    plain = serve(static(FILES))
    result = check(serve(lambda incoming: redirect(f"{plain.url}/a.bin"), tls).url)
    assert (result.codes, plain.requests) == (["unreachable"], [])
    assert "plain HTTP" in result.out


def test_a_private_authority_is_trusted_only_when_named(serve, check, tls):
    host = serve(static(FILES), tls)
    assert check(host.url).code == 0
    trustme.CA().cert_pem.write_to_path("authority.pem")
    untrusted = check(host.url)
    Path("authority.pem").unlink()
    for result in (untrusted, check(host.url)):
        assert result.codes == ["unreachable"]
        assert "SSL_CERT_FILE" in result.out


@pytest.mark.parametrize(
    ("text", "sent"),
    [
        ("machine 127.0.0.1 login me password SECRET", basic("me", "SECRET")),
        ("machine other.example login me password SECRET", None),
        ("default login me password SECRET", None),
        ("machine 127.0.0.1 SECRET", None),
    ],
)
def test_netrc_serves_the_host_that_it_names(serve, check, monkeypatch, text, sent):
    Path("netrc").write_text(text)
    monkeypatch.setenv("NETRC", "netrc")
    host = serve(static(FILES))
    assert "SECRET" not in check(host.url).text
    assert logins(host) == [sent]


def test_plain_http_goes_through_the_proxy(serve, check, monkeypatch):
    host, proxy = serve(static({})), serve(static(FILES))
    monkeypatch.setenv("HTTP_PROXY", with_login(proxy.url, "me:pass"))
    assert check(host.url).code == 0
    assert [each.target for each in proxy.requests] == [f"{host.url}/a.bin"]
    assert logins(proxy, "Proxy-Authorization") == [basic("me", "pass")]


def test_https_is_tunnelled_and_each_side_sees_its_own_login(serve, check, tls, monkeypatch):
    host, proxy = serve(static(FILES), tls), serve(lambda incoming: Answer())
    monkeypatch.setenv("HTTPS_PROXY", with_login(proxy.url, "me:proxy"))
    assert check(with_login(host.url, "me:host")).code == 0
    assert logins(proxy, "Proxy-Authorization") + logins(proxy) == [basic("me", "proxy"), None]
    assert logins(host, "Proxy-Authorization") + logins(host) == [None, basic("me", "host")]


@pytest.mark.parametrize("exempt", ["127.0.0.1", "other.example, 127.0.0.1", "*"])
def test_no_proxy_exempts_a_host(serve, check, monkeypatch, exempt):
    proxy = serve(static({}))
    monkeypatch.setenv("ALL_PROXY", proxy.url)
    monkeypatch.setenv("NO_PROXY", exempt)
    assert (check(serve(static(FILES)).url).code, proxy.requests) == (0, [])


@pytest.mark.parametrize("is_tunnel", [False, True])
def test_a_refusing_proxy_is_named_without_its_password(serve, check, tls, monkeypatch, is_tunnel):
    proxy = serve(lambda incoming: Answer(status=407))
    monkeypatch.setenv("ALL_PROXY", with_login(proxy.url, "me:SECRET"))
    result = check(serve(static(FILES), tls if is_tunnel else None).url, *QUICK)
    assert result.codes == ["unreachable"]
    assert "the proxy" in result.out
    assert "SECRET" not in result.text
