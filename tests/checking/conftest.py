import pytest

from tests.support.archives import wheel_bytes
from tests.support.commands import write_files


@pytest.fixture
def wheels():
    """Three wheels of demo@1.0, in the order of their names."""
    tags = (f"cp{python}-cp{python}-win_amd64" for python in (311, 312, 313))
    return {f"demo-1.0-{tag}.whl": wheel_bytes("demo", "1.0", tag) for tag in tags}


@pytest.fixture
def built(cli, wheels):
    """The wheels, collected from `dist`."""
    cli.ok("collect", write_files("dist", wheels))
    return wheels
