import pytest

from ledger.core.errors import LedgerError
from ledger.sources.hosted import open_hosted
from ledger.sources.protocol import Indexes
from ledger.transfer.client import Http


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
        return http.get(offer.address, 2**24)

    return get


@pytest.fixture
def netrc(tmp_path, monkeypatch):
    """`netrc(user, password)` stores a login for loopback."""

    def store(user, password):
        (tmp_path / "netrc").write_text(f"machine 127.0.0.1 login {user} password {password}\n")
        monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))

    return store
