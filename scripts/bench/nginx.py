"""nginx over TLS on loopback. Under `/far/` it has a 50 ms first byte and 20 MB/s a connection."""

import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import trustme

_CONFIGURATION = """
load_module /usr/lib/nginx/modules/ngx_http_echo_module.so;
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{ worker_connections 2048; }}
http {{
  types {{ text/html html; application/vnd.pypi.simple.v1+json json; }}
  default_type application/octet-stream; index index.html index.json;
  access_log off; log_not_found off; keepalive_requests 100000;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .;
  scgi_temp_path .;
  server {{
    listen 127.0.0.1:{port} ssl; ssl_certificate host.pem; ssl_certificate_key host.pem;
    location /near/ {{ alias {root}/; }}
    location /slow/ {{ internal; alias {root}/; limit_rate 20m; }}
    location ~ ^/far/(.*)$ {{ echo_sleep 0.05; echo_exec /slow/$1; }}
  }}
}}
"""


@contextmanager
def serving(root: Path) -> Iterator[tuple[str, Path]]:
    """The server's URL, and the certificate to trust. Its files go in the working folder."""
    here = Path.cwd()
    authority = trustme.CA()
    authority.cert_pem.write_to_path(here / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path("host.pem")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (here / "nginx.conf").write_text(_CONFIGURATION.format(port=port, root=root))
    with subprocess.Popen(["/usr/sbin/nginx", "-p", here, "-c", here / "nginx.conf"]) as server:
        try:
            for _ in range(100):
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.05)
            yield f"https://127.0.0.1:{port}", here / "ca.pem"
        finally:
            server.terminate()


def curl(authority: Path) -> str:
    return f"curl -fsS --no-progress-meter --cacert {authority} --remote-name-all"
