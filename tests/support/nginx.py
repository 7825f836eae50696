"""The real nginx, on loopback."""

import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.registry import serving

_BUFFERS = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


@contextmanager
def nginx(folder, program="nginx", directives=""):
    """Serve the files in `folder`, with more `directives` for the server. Gives the URL."""
    with tempfile.TemporaryDirectory() as home:

        def command(port):
            settings = Path(home, "nginx.conf")
            buffers = " ".join(f"{name}_temp_path {name};" for name in _BUFFERS)
            # One process, so that ending it leaves no worker behind.
            settings.write_text(
                "daemon off; master_process off; pid nginx.pid; events {} "
                f"http {{ access_log off; {buffers} "
                f'server {{ listen 127.0.0.1:{port}; root "{folder}"; {directives} }} }}'
            )
            return [program, "-p", home, "-c", str(settings), "-e", "stderr"]

        with serving(command) as port:
            yield f"http://127.0.0.1:{port}"
