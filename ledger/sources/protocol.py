"""What every source provides. Sources say where bytes are; `ledger.transfer` fetches them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from msgspec import Struct

from ledger.core.errors import LedgerError, UnreachableError
from ledger.core.model import Build, Claim, Release
from ledger.core.names.forms import other_forms
from ledger.transfer.request import Request


class Offer(Struct, frozen=True, gc=False):
    """One file that a source serves: what the source claims about it, and where it is.

    `address` is a local path, a request, the bytes if listing them took a download already, or
    the reason why a listed file cannot be had. `variant` holds axes that the source states beyond
    the name. `parts` are further files that must all hold for this one to be whole, such as an
    image's layers. `is_wrapper`, given the download's last URL and content type, tells whether the
    host says that it zipped the upload. `uploaded_at` is the host's own word, and `provenance`
    where it keeps the file's attestations. `copies` are further links of the same name. An
    installer may take any, so all must match.
    """

    claim: Claim
    address: str | Request | bytes | LedgerError
    variant: dict[str, str] | None = None
    parts: tuple[Offer, ...] = ()
    is_wrapper: Callable[[str, str], bool] | None = None
    uploaded_at: str | None = None
    provenance: Request | None = None
    copies: tuple[Offer, ...] = ()


class Listing(Struct, frozen=True):
    """All that a source serves, never a part of it.

    `release` is set where the source names its own, and `build` where it is a CI run. `pin` is
    the digest that a movable name, such as an image's tag, stands for now. Where it
    `wraps`, a file may be served inside an offer of another name.

    `other_names` gives the names that this host may have for a recorded one. What is `delisted`
    is offered to no installer, and concerns only a release that has it.
    """

    offers: Mapping[str, Offer]
    release: Release | None = None
    build: Build | None = None
    pin: str | None = None
    notes: tuple[str, ...] = ()
    wraps: bool = False
    is_draft: bool = False
    other_names: Callable[[str], Sequence[str]] = other_forms
    delisted: Mapping[str, Offer] = {}


class NotListedError(UnreachableError):
    """The host denies its listing, and may still serve files by name."""


class Source(ABC):
    """Anything that lists or serves files. Creating one makes no request."""

    label: str
    """Names this source in the ledger and in messages. Holds no secret or absolute path."""
    is_local = False
    file_name: str | None = None
    """Where the source is one file, its name."""
    spec: str | None = None
    """For a service, the short spelling that opens this source again. Holds no secret."""
    index: str | None = None
    """The public URL of the Python, Cargo or npm index in use, unless that is the default one."""
    query = ""
    """The part of a URL that may be a secret, and is never stored."""

    @property
    def is_one_file(self) -> bool:
        return self.file_name is not None

    def parts(self) -> Sequence[Source]:
        """The sources that this one stands for: what a glob matches, or else itself."""
        return [self]

    def absence(self) -> str | None:
        """Why a local path names nothing, if that is so."""
        return None

    @abstractmethod
    def list(self) -> Listing | None:
        """Everything served; None if this kind of source cannot be listed.

        What a host listed may be remembered until `Http.forget`. Any thread may call this.
        Raises `NotThereError` if the host clearly lacks the release, and `UnreachableError` if
        the listing failed, is malformed or is incomplete.
        """

    @abstractmethod
    def locate(self, name: str) -> Offer | None:
        """Where `name` would be served, or None if nowhere. Call `list` first."""


@dataclass(frozen=True)
class Indexes:
    """The package indexes that the user named. They may hold passwords."""

    python: str | None = field(default=None, repr=False)
    crates: str | None = field(default=None, repr=False)
    npm: str | None = field(default=None, repr=False)

    def __iter__(self) -> Iterator[str | None]:
        return iter((self.python, self.crates, self.npm))
