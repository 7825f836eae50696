"""Saying so when a library that signing needs is absent. Everything else works without them."""

from collections.abc import Iterator
from contextlib import contextmanager

from ledger.core.errors import LedgerError

_KEYLESS = (
    "keyless signatures need the Python package sigstore, which {problem}. It has no wheels for "
    "Windows on ARM. Run this command on another machine, or use a key, or `pip install sigstore`"
)
_ANY = (
    "signatures need the Python package {package}, which {problem}. "
    "Run this command on another machine, or `pip install {package}`"
)
_PACKAGES = {"cryptography": "cryptography", "nacl": "pynacl"}
"""By module. Any other that is missing is one of sigstore's."""


@contextmanager
def signing_libraries() -> Iterator[None]:
    """Put around the import of a module that needs one of them. The error is no finding."""
    try:
        yield
    except ImportError as error:
        module = (error.name or "").partition(".")[0]
        package = _PACKAGES.get(module)
        is_absent = isinstance(error, ModuleNotFoundError) and (package or module == "sigstore")
        problem = "is not installed" if is_absent else f"cannot be loaded ({error})"
        message = _ANY if package else _KEYLESS
        raise LedgerError(message.format(package=package, problem=problem)) from error
