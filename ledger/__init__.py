"""Proves that a release is complete, and that every host serves the bytes that were built.

Each function returns a frozen result with `.ok` and `.findings`, and raises `LedgerError` only
where the work could not be done. A name is imported on first use, which keeps start-up short.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ledger.core.version import VERSION as __version__

if TYPE_CHECKING:
    from ledger.core.artifacts import Artifact
    from ledger.core.errors import LedgerError
    from ledger.core.findings import Finding, Result
    from ledger.core.model import Release
    from ledger.operations.amend import AmendResult, promote, waive, withdraw
    from ledger.operations.audit import AuditResult, audit
    from ledger.operations.browse import (
        InitResult,
        ListResult,
        ReleasesResult,
        init,
        list_artifacts,
        list_releases,
    )
    from ledger.operations.check import CheckResult, check
    from ledger.operations.checklist import ChecklistResult, checklist
    from ledger.operations.collect import collect
    from ledger.operations.context import Network, Progress
    from ledger.operations.diff import DiffResult, diff
    from ledger.operations.export import ExportResult, KeygenResult, export, keygen
    from ledger.operations.import_listings import import_listings
    from ledger.operations.merge import MergeResult, merge
    from ledger.operations.recording import RecordResult
    from ledger.operations.report import ReportResult, report
    from ledger.operations.show import ShowResult, show
    from ledger.operations.sql import SqlResult, sql
    from ledger.operations.verify import VerifyResult, verify

_HOMES = {
    "core.artifacts": ("Artifact",),
    "core.errors": ("LedgerError",),
    "core.findings": ("Finding", "Result"),
    "core.model": ("Release",),
    "operations.amend": ("AmendResult", "promote", "waive", "withdraw"),
    "operations.audit": ("AuditResult", "audit"),
    "operations.browse": (
        "InitResult",
        "ListResult",
        "ReleasesResult",
        "init",
        "list_artifacts",
        "list_releases",
    ),
    "operations.check": ("CheckResult", "check"),
    "operations.checklist": ("ChecklistResult", "checklist"),
    "operations.collect": ("collect",),
    "operations.context": ("Network", "Progress"),
    "operations.diff": ("DiffResult", "diff"),
    "operations.export": ("ExportResult", "KeygenResult", "export", "keygen"),
    "operations.import_listings": ("import_listings",),
    "operations.merge": ("MergeResult", "merge"),
    "operations.recording": ("RecordResult",),
    "operations.report": ("ReportResult", "report"),
    "operations.show": ("ShowResult", "show"),
    "operations.sql": ("SqlResult", "sql"),
    "operations.verify": ("VerifyResult", "verify"),
}

__all__ = [
    "AmendResult",
    "Artifact",
    "AuditResult",
    "CheckResult",
    "ChecklistResult",
    "DiffResult",
    "ExportResult",
    "Finding",
    "InitResult",
    "KeygenResult",
    "LedgerError",
    "ListResult",
    "MergeResult",
    "Network",
    "Progress",
    "RecordResult",
    "Release",
    "ReleasesResult",
    "ReportResult",
    "Result",
    "ShowResult",
    "SqlResult",
    "VerifyResult",
    "__version__",
    "audit",
    "check",
    "checklist",
    "collect",
    "diff",
    "export",
    "import_listings",
    "init",
    "keygen",
    "list_artifacts",
    "list_releases",
    "merge",
    "promote",
    "report",
    "show",
    "sql",
    "verify",
    "waive",
    "withdraw",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"ledger.{module}"), name)
        raise AttributeError(f"module 'ledger' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
