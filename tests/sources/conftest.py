import os

import pytest

from ledger.core.errors import LedgerError
from ledger.sources.hosted import open_hosted
from ledger.sources.protocol import Indexes
from ledger.transfer.client import Http
from ledger.transfer.request import Reply


@pytest.fixture(autouse=True)
def no_client_settings(tmp_path, monkeypatch):
    """The machine's own would name other hosts, and logins for them."""
    for name in [each for each in os.environ if each.upper().startswith(("NPM_", "AWS_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("NPM_CONFIG_USERCONFIG", str(tmp_path / "user.npmrc"))
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "aws-credentials"))
    monkeypatch.setenv("BINSTAR_CONFIG_DIR", str(tmp_path / "binstar"))


@pytest.fixture
def notices():
    return []


@pytest.fixture
def http(notices):
    with Http(timeout=5.0, notify=notices.append) as client:
        yield client


@pytest.fixture
def hosted(http):
    """`hosted(spec, python=URL)` opens a source, as a new command would."""

    def open_afresh(spec, **indexes):
        http.forget()
        return open_hosted(spec, http, Indexes(**indexes))

    return open_afresh


@pytest.fixture
def fetch(http):
    """The reply at an offer's address."""

    def get(offer):
        if isinstance(offer.address, LedgerError):
            raise offer.address
        if isinstance(offer.address, bytes):
            return Reply(200, "", {}, offer.address)
        return http.get(offer.address, 2**24)

    return get


@pytest.fixture
def netrc(tmp_path, monkeypatch):
    """`netrc(user, password)` stores a login for loopback."""

    def store(user, password):
        (tmp_path / "netrc").write_text(f"machine 127.0.0.1 login {user} password {password}\n")
        monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))

    return store
