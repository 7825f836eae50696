"""electron-builder's update feeds: `latest.yml`, `latest-mac.yml` and their kin."""

import re
from urllib.parse import unquote

import msgspec
lazy import yaml  # type: ignore[import-untyped]

from ledger.core.errors import LedgerError
from ledger.core.model import Claim
from ledger.listings.algorithms import DamagedLineError, parse_digest, parse_size
from ledger.listings.claims import Entries
from ledger.listings.document import Document, ParsedListing

SIGNS = (r"^version:[ \xa0]", r"^(?:path| *+- url):[ \xa0]", r"^[ -]*+sha(?:2|512):[ \xa0]")
_MAX_LENGTH = 2**18


class _File(msgspec.Struct):
    """The feed itself is one: before there were `files`, it described the installer alone."""

    url: str = ""
    path: str = ""
    size: str = ""
    sha2: str = ""
    sha512: str = ""
    files: list[_File] = []
    packages: dict[str, _File] = {}


def read(document: Document) -> ParsedListing:
    text = "\n".join(document.lines()).replace(":\xa0", ": ")
    # What stands above the first key is a title. Its lines stay, so that line numbers are true.
    text = re.sub(r"\A(?:(?!\w+:\s).*+\n)*+", lambda title: "\n" * title[0].count("\n"), text)
    entries = Entries(document)
    try:
        # Aliases would let a small file stand for a huge one.
        if len(text) > _MAX_LENGTH or any(isinstance(e, yaml.AliasToken) for e in yaml.scan(text)):
            raise DamagedLineError(f"it has an alias, or over {_MAX_LENGTH:,} characters")
        feed = msgspec.convert(yaml.load(text, yaml.BaseLoader), _File)
        for file in (*feed.files, feed, *feed.packages.values()):
            stated = {"sha256": file.sha2.strip(), "sha512": file.sha512.strip()}
            digests = {tag: parse_digest(tag, value) for tag, value in stated.items() if value}
            name = unquote((file.url or file.path).partition("?")[0])
            if digests:
                name = name.rpartition("/")[2] if "://" in name else name
                entries.add(Claim(name, parse_size(file.size) if file.size else None, digests))
            elif file is not feed:
                raise DamagedLineError("one of its files has no digest")
    except yaml.MarkedYAMLError as error:
        cause = f"it is no valid update feed: {error.problem}"
        raise document.damaged(error.problem_mark.line + 1, cause) from error
    except (DamagedLineError, yaml.YAMLError, msgspec.ValidationError, RecursionError) as error:
        raise LedgerError(f"{document.label} is no valid update feed: {error}") from error
    return entries.listing("electron")
