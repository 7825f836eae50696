"""Keeping calls into the sigstore client quiet, bounded in time, and free of secrets."""

import logging
import os
import re
import threading
from collections.abc import Callable
from concurrent.futures import Future

DEADLINE_SECONDS = 120.0

_MAX_CAUSE_LENGTH = 500
_JSON_WEB_TOKEN = re.compile(r"eyJ[\w-]*\.[\w.-]*")
_PYDANTIC_FOOTNOTE = re.compile(r"\[type=.*\]\s+For further information visit \S+")

# A logger with no handler writes its warnings to standard error. A program that has set up
# logging still receives them.
for _library in ("id", "rfc3161_client", "sigstore", "tuf"):
    logging.getLogger(_library).addHandler(logging.NullHandler())


def within_deadline[T](call: Callable[[], T]) -> T:
    """The result of `call`, or TimeoutError.

    The client offers no limit on a whole exchange: a server that trickles its answer, or sends a
    long Retry-After, holds it for hours. A call that overruns is left behind on a daemon thread,
    which does not keep the process alive.
    """
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(call())
        except BaseException as error:
            outcome.set_exception(error)

    thread = threading.Thread(target=run, name="sigstore", daemon=True)
    thread.start()
    thread.join(DEADLINE_SECONDS)
    if not outcome.done():
        raise TimeoutError(f"no answer within {DEADLINE_SECONDS:g} seconds")
    return outcome.result()


def cause(error: BaseException) -> str:
    """A library's error as one printable line. It may quote a server, which may echo a token."""
    while not str(error) and error.__cause__:
        error = error.__cause__
    text = _JSON_WEB_TOKEN.sub("[token]", str(error) or type(error).__name__)
    if request_token := os.environ.get("ACTIONS_ID_TOKEN_REQUEST_TOKEN"):
        text = text.replace(request_token, "[token]")
    line = " ".join(_PYDANTIC_FOOTNOTE.sub("", text).split())[:_MAX_CAUSE_LENGTH].rstrip(".")
    return "".join(character if character.isprintable() else "?" for character in line)
