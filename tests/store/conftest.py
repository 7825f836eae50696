import pytest

from tests.store.ledgers import copy_of_past


@pytest.fixture
def past(cli, tmp_path_factory):
    """The command line, in a folder whose ledger has seen everything."""
    copy_of_past(tmp_path_factory)
    return cli
