"""Reading one offered file: its digests, its members, and what a wrapper has inside."""

import re
import threading
from collections.abc import Callable, Collection
from typing import IO, TYPE_CHECKING

from msgspec import Struct

from ledger.contents.kinds import kind_of
from ledger.core.digests import CHUNK_SIZE, Comparison, Content, Meter, compare, describe
from ledger.core.errors import LedgerError, MismatchError, file_errors
from ledger.core.names.versions import release_of
from ledger.sources.protocol import Offer
from ledger.transfer.client import Http
from ledger.transfer.measure import measure, measured_file
from ledger.transfer.parallel import CORES, in_parallel
from ledger.transfer.request import Measurement, Reply

if TYPE_CHECKING:
    from ledger.contents.read import Contents

_PARTS_AT_ONCE = 4
_SUFFIX = re.compile(r"\.(?:[a-z][a-z0-9]*|[37][a-z]+)\Z", re.IGNORECASE)
_unpacking = threading.Semaphore(CORES)
"""Many downloads may end together; unpacking more than one a core only costs memory."""


class Examined(Struct, frozen=True, gc=False):
    name: str
    measurement: Measurement
    contents: "Contents | None" = None
    is_wrapper: bool = False
    inside: "tuple[Examined, ...]" = ()
    problems: tuple[str, ...] = ()


def is_distribution(name: str) -> bool:
    """What is taken out of a wrapper unless the user says otherwise."""
    return kind_of(name) == "wheel" or release_of(name) is not None


def examine(
    offer: Offer,
    http: Http,
    algorithms: Collection[str] = (),
    expected: Content | None = None,
    *,
    read_members: bool = False,
    unwrap: Callable[[str], bool] = is_distribution,
) -> Examined:
    name = offer.claim.name
    if offer.claim.digests:
        algorithms = {*algorithms, *offer.claim.digests}
    if not offer.is_wrapper and not (read_members and kind_of(name)):
        examined = Examined(name, measure(offer.address, http, algorithms, expected))
    else:
        with (
            measured_file(offer.address, http, algorithms, expected) as (measurement, file),
            _unpacking,
            file_errors("read", name),
        ):
            if not measurement.digests:
                examined = Examined(name, measurement)
            elif _is_wrapped(offer, measurement.reply, file):
                examined = _unwrap(name, measurement, file, algorithms, read_members, unwrap)
            else:
                examined = _with_members(name, measurement, file, read_members)
    if offer.parts:
        _verify_parts(offer.parts, http)
    return examined


def _is_wrapped(offer: Offer, reply: Reply | None, file: IO[bytes]) -> bool:
    """The host's label counts, unless the name and the zip's own paths speak against it.

    A store may label every download alike, and either mistake drops a wheel from the release.
    """
    if not (reply and offer.is_wrapper):
        return False
    name = offer.claim.name
    is_labelled = offer.is_wrapper(reply.url, reply.headers.get("content-type", ""))
    # An unzipped upload is named after its file, so it has a suffix, and it always has a digest.
    has_suffix = bool(_SUFFIX.search(name))
    if is_labelled and not has_suffix:
        return True
    file.seek(0)
    if file.read(2) != b"PK":
        return is_labelled and not offer.claim.digests
    from ledger.contents.zip_directory import read_directory

    try:
        paths = [entry.path for entry in read_directory(file).entries]
    except LedgerError:
        return is_labelled
    if name in paths or not has_suffix:
        return True
    is_wheel = kind_of(name) == "wheel" and any(p.endswith(".dist-info/WHEEL") for p in paths)
    return is_labelled and not is_wheel


def _with_members(name: str, measurement: Measurement, file: IO[bytes], wanted: bool) -> Examined:
    if not (wanted and kind_of(name)):
        return Examined(name, measurement)
    from ledger.contents.read import read_contents

    file.seek(0)
    contents = read_contents(file, name)
    return Examined(name, measurement, contents, problems=contents.problems)


def _unwrap(
    name: str,
    measurement: Measurement,
    file: IO[bytes],
    algorithms: Collection[str],
    read_members: bool,
    wanted: Callable[[str], bool],
) -> Examined:
    from tempfile import SpooledTemporaryFile

    from ledger.contents.read import open_members

    wrapper = _with_members(f"{name}.zip", measurement, file, read_members)
    inside, problems = [], wrapper.problems
    file.seek(0)
    try:
        for path, stream in open_members(file, wrapper.name, wanted):
            meter = Meter(algorithms)
            with SpooledTemporaryFile(CHUNK_SIZE) as copy:
                while chunk := stream.read(CHUNK_SIZE):
                    meter.update(chunk)
                    copy.write(chunk)
                inner = Measurement(meter.size, meter.digests)
                inside.append(_with_members(path.rpartition("/")[2], inner, copy, read_members))
    except LedgerError as error:
        problems = problems or (str(error),)
    return Examined(name, measurement, wrapper.contents, True, tuple(inside), problems)


def _verify_parts(parts: tuple[Offer, ...], http: Http) -> None:
    def verify(part: Offer) -> LedgerError | None:
        try:
            served = examine(part, http, expected=part.claim).measurement
        except LedgerError as error:
            return type(error)(f"its part {part.claim.name}: {error}")
        if compare(served, part.claim) is Comparison.AGREE:
            return None
        return MismatchError(f"its part {part.claim.name} is served as {describe_served(served)}")

    with in_parallel(verify, parts, _PARTS_AT_ONCE) as outcomes:
        errors = [error for error in outcomes if error]
    if errors:
        # Proof of other bytes outweighs a part that could not be had.
        raise min(errors, key=lambda error: (not isinstance(error, MismatchError), str(error)))


def describe_served(measurement: Measurement) -> str:
    return describe(measurement) if measurement.digests else "a larger file"
