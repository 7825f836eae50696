"""Proves that a release is complete, and that every host serves the bytes that were built.

Each function returns a frozen result with `.ok` and `.findings`, and raises `LedgerError` only
where the work could not be done. A name is imported on first use, which keeps start-up short.
"""

from lazy_loader import attach_stub

_import, __dir__, __all__ = attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    from ledger.core.flags import naming_arguments

    globals()[name] = naming_arguments(_import(name), _everything)
    return globals()[name]


def _everything() -> dict[str, object]:
    import ledger

    return {name: getattr(ledger, name) for name in __all__}
