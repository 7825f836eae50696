"""The least that a check through httpx can take: it downloads and hashes, and does nothing else.

Usage: bare_httpx.py PAGE URLS CONNECTIONS. It fetches PAGE, then each line of the file URLS.
"""

import gc
import hashlib
import sys
import threading
from importlib import import_module
from pathlib import Path

import urllib3

gc.disable()
sys.modules["httpx._main"] = None
httpx = import_module("httpx")
import_module("typer")
context = import_module("ledger.transfer.tls").client_context()

page, urls, connections = sys.argv[1], Path(sys.argv[2]).read_text().split(), int(sys.argv[3])
pool = urllib3.connection_from_url(page, maxsize=connections, ssl_context=context, timeout=20)


class Body(httpx.SyncByteStream):
    def __init__(self, response):
        self.response = response

    def __iter__(self):
        while chunk := self.response.read(2**17):
            yield chunk


class Transport(httpx.BaseTransport):
    def handle_request(self, request):
        path = request.url.raw_path.decode()
        reply = pool.urlopen("GET", path, preload_content=False, retries=False)
        reply.connection.sock.remember_session()
        return httpx.Response(reply.status, headers=[*reply.headers.items()], stream=Body(reply))


def digest_of(url):
    response = client.send(httpx.Request("GET", url), stream=True)
    return hashlib.sha256(b"".join(response.iter_raw())).hexdigest()


client, waiting, digests = httpx.Client(transport=Transport()), iter(urls), set()
digest_of(page)
threads = [
    threading.Thread(target=lambda: digests.update(map(digest_of, waiting)))
    for _ in range(connections)
]
for each in threads:
    each.start()
for each in threads:
    each.join()
assert len(digests) == len(urls)
