"""A host with room for few connections is asked less at a time, and not called unreachable."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from http.server import HTTPServer, SimpleHTTPRequestHandler

from ledger.transfer import crowding as rules
from ledger.transfer.crowding import FEWEST, Crowding


class _OneAtATime(SimpleHTTPRequestHandler):
    """Like pypiserver's own: a connection for each file, and five of them waiting at most."""

    def do_GET(self):
        time.sleep(0.01)
        super().do_GET()

    def log_message(self, *arguments):
        pass


def test_a_server_with_a_short_queue_serves_everything(record, check):
    record({f"{number}.bin": b"%d" % number for number in range(200)})
    with HTTPServer(("127.0.0.1", 0), _OneAtATime) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        run = check(f"http://127.0.0.1:{server.server_port}/dist", "--timeout", "1.2")
        server.shutdown()
    assert (run.code, run.data["findings"]) == (0, [])


def most_at_once(crowding):
    inside, seen = [], []

    def ask(_):
        with crowding:
            inside.append(1)
            time.sleep(0.05)
            seen.append(len(inside))
            inside.pop()

    with ThreadPoolExecutor(12) as pool:
        list(pool.map(ask, range(12)))
    return max(seen)


def test_slow_connections_cost_turns_and_a_calm_time_wins_them_back(monkeypatch):
    crowding = Crowding()
    with crowding:
        crowding.dropped()  # Alone, it was not crowded out.
    assert most_at_once(crowding) > FEWEST
    with ExitStack() as asking:
        for _ in range(12):
            asking.enter_context(crowding)
        for seconds in (0.3, 1.1, *[1.4] * 20):
            crowding.connected(seconds)
    assert most_at_once(crowding) == FEWEST
    monkeypatch.setattr(rules, "CALM", 0)
    assert most_at_once(crowding) > FEWEST
