"""Every version that a host lists of a project.

A service's module takes part by defining two functions beside `open_source`, each of which is
given the text after the scheme: `list_versions`, and `template_ending`, which says what to append
to a source that names a project and no version.
"""

import os
import re

from ledger.core.addresses import fill_variables, is_url
from ledger.core.errors import UnreachableError
from ledger.core.names.globs import VERSION_MARK
from ledger.core.names.versions import version_order
from ledger.sources.hosted import service_of
from ledger.sources.local import path_label
from ledger.sources.protocol import Indexes
from ledger.sources.resolve import filled_indexes, open_source
from ledger.sources.tags import versions_in
from ledger.transfer.client import Http
lazy from ledger.sources.github.api import spec_of_repository_page


def list_versions(template: str, http: Http, indexes: Indexes) -> list[str] | None:
    """Each value of `{version}` that the host lists, lowest first; None if it cannot list them.

    Raises `NotThereError` if the host clearly lacks the project, and `UnreachableError` if the
    listing failed or is incomplete.
    """
    if VERSION_MARK not in template:
        return None
    filled = fill_variables(template)
    found: list[str] | None = None
    if service := service_of(filled):
        module, text = service
        if hasattr(module, "list_versions"):
            found = module.list_versions(text, http, filled_indexes(indexes))
    elif open_source(template.replace(VERSION_MARK, "0"), http, indexes).is_local:
        found = _in_folder(os.path.expanduser(filled.removesuffix("{name}")))
    return None if found is None else sorted(found, key=version_order)


def template_for_all(spec: str) -> str | None:
    """The template for each version, if `spec` names a project at a host and no version."""
    if os.path.lexists(spec):
        return None
    filled = fill_variables(spec)
    if is_url(filled):
        spec = filled = spec_of_repository_page(filled) or ""
    module, text = service_of(filled) or (None, "")
    ending = module.template_ending(text) if module and hasattr(module, "template_ending") else None
    return spec.rstrip() + ending if ending else None


def _in_folder(template: str) -> list[str] | None:
    before, _, after = template.partition(VERSION_MARK)
    parent, start = os.path.split(before)
    pattern = start + re.split(f"[/{re.escape(os.sep)}]", VERSION_MARK + after)[0]
    is_glob = re.search(r"[*?[]", start + after if os.path.isdir(parent) else template)
    if is_glob or "{name}" in template:
        return None
    try:
        names = [name for name in os.listdir(parent or ".") if not name.startswith(".")]
        versions = versions_in(pattern, names)
        return [each for each in versions if _holds_files(template.replace(VERSION_MARK, each))]
    except OSError as error:
        # An absent folder may be a disk that is not mounted.
        raise UnreachableError(
            f"cannot list {path_label(parent or '.')}/: {error.strerror}"
        ) from error


def _holds_files(path: str) -> bool:
    """Unlike `os.path.exists`, it does not take a folder that may not be read for an absent one."""
    try:
        os.stat(path)
    except FileNotFoundError, NotADirectoryError:
        return False
    return True
