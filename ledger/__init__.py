"""Proves that a release is complete, and that every host serves the bytes that were built.

Each function returns a frozen result with `.ok` and `.findings`, and raises `LedgerError` only
where the work could not be done. A name is imported on first use, which keeps start-up short.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ledger._api import *  # noqa: F403
else:  # Hidden from type checkers, which would otherwise accept a misspelt name.
    from ledger import _api
    lazy from ledger.core.flags import naming_arguments as _naming_arguments

    __all__ = [name for name in dir(_api) if not name.startswith("_")]

    def __dir__() -> list[str]:
        return list(__all__)

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'ledger' has no attribute {name!r}")
        globals()[name] = _naming_arguments(getattr(_api, name), _everything)
        return globals()[name]

    def _everything() -> dict[str, object]:
        import ledger

        return {name: getattr(ledger, name) for name in __all__}
