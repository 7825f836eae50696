"""Reading one offered file: its digests, its members, and what a wrapper has inside."""

import re
import threading
from collections.abc import Callable, Collection
from functools import partial
from io import BytesIO
from typing import IO, TYPE_CHECKING
lazy from tempfile import SpooledTemporaryFile

from msgspec import Struct, structs

from ledger.core.code_signing import Looked
from ledger.core.digests import Comparison, Content, compare, describe
from ledger.core.errors import LedgerError, MismatchError, file_errors
from ledger.core.formats import START_SIZE, is_named_as_compressed, is_worth_noting, promised_by
from ledger.core.meter import CHUNK_SIZE, Meter
from ledger.core.names.kinds import kind_of
from ledger.core.names.variants import variant_of
from ledger.core.names.versions import release_of
from ledger.core.traits import Traits
from ledger.operations.shared.checksum_files import (
    MAX_CHECKSUM_FILE,
    checksum_traits,
    is_checksum_file,
)
from ledger.sources.protocol import Offer
from ledger.transfer.client import Http
from ledger.transfer.measure import measure, measured_file
from ledger.transfer.parallel import CORES, in_parallel
from ledger.transfer.request import Measurement, Reply
lazy from ledger.contents.plain import needs_all_bytes, read_plain
lazy from ledger.contents.read import open_members, read_contents
lazy from ledger.contents.repeats import Repeats
lazy from ledger.contents.zip_directory import read_directory

if TYPE_CHECKING:
    from ledger.contents.read import Contents

_PARTS_AT_ONCE = 4
_SUFFIX = re.compile(r"\.(?:[a-z][a-z0-9]*|[37][a-z]+)\Z", re.IGNORECASE)
_unpacking = threading.Semaphore(CORES)
"""Many downloads may end together; unpacking more than one a core only costs memory."""


class Examined(Struct, frozen=True, gc=False):
    name: str
    measurement: Measurement
    contents: Contents | None = None
    is_wrapper: bool = False
    inside: tuple[Examined, ...] = ()
    problems: tuple[str, ...] = ()
    traits: Traits | None = None

    @property
    def variant(self) -> dict[str, str]:
        """What its name says. A conda package outside its subdir says the platform itself."""
        members = self.contents.members if self.contents else ()
        package, variant = self.traits and self.traits.package, variant_of(self.name, members)
        if not (package and package.subdir) or "os" in variant:
            return variant
        return variant_of(f"{package.subdir}/{self.name.rpartition('/')[2]}", members) | variant

    @property
    def looked(self) -> Looked:
        members = self.contents.members if self.contents and self.contents.complete else None
        return Looked(self.traits, members, not self.problems)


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
    repeats: Repeats | None = None,
) -> Examined:
    name, examined = offer.claim.name, None
    if offer.claim.digests:
        algorithms = {*algorithms, *offer.claim.digests}
    if not offer.is_wrapper and not (read_members and _is_to_be_kept(name)):
        measurement = measure(offer.address, http, algorithms, expected)
        examined = _by_its_start(name, measurement) if read_members else Examined(name, measurement)
    if examined is None:
        with (
            measured_file(offer.address, http, algorithms, expected) as (measurement, file),
            _unpacking,
            file_errors("read", name),
        ):
            look = partial(_looked_into, wanted=read_members, repeats=repeats)
            if not measurement.digests:
                examined = Examined(name, measurement)
            elif _is_wrapped(offer, measurement.reply, file, unwrap):
                examined = _unwrap(name, measurement, file, algorithms, look, unwrap)
            else:
                examined = look(name, measurement, file)
    if offer.parts:
        _verify_parts(offer.parts, http)
    return examined


def _is_to_be_kept(name: str) -> bool:
    """Whether its name says that it will be read a second time."""
    return bool(promised_by(name) or kind_of(name) or is_checksum_file(name))


def _by_its_start(name: str, measurement: Measurement) -> Examined | None:
    """None for the few that must be read again, such as a Mach-O program without a suffix."""
    if not (measurement.digests and is_worth_noting(name, measurement.start)):
        return Examined(name, structs.replace(measurement, start=b""))  # There may be a million.
    if needs_all_bytes(measurement.start):
        return None
    return _looked_into(name, measurement, BytesIO(measurement.start), wanted=True, repeats=None)


def _is_wrapped(
    offer: Offer, reply: Reply | None, file: IO[bytes], wanted: Callable[[str], bool]
) -> bool:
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
    try:
        paths = [entry.path for entry in read_directory(file).entries]
    except LedgerError:
        return is_labelled
    if name in paths or not has_suffix:
        return True
    if name.lower().endswith(".zip") and offer.claim.digests:
        # A raw zip is labelled like a wrapper. Taken for one, it would go unsigned and unchecked.
        return is_labelled and any(map(wanted, paths))
    is_wheel = kind_of(name) == "wheel" and any(p.endswith(".dist-info/WHEEL") for p in paths)
    return is_labelled and not is_wheel


def _looked_into(
    name: str, measurement: Measurement, file: IO[bytes], *, wanted: bool, repeats: Repeats | None
) -> Examined:
    if not wanted:
        return Examined(name, measurement)
    if kind_of(name):
        contents = read_contents(file, name, repeats)
        return Examined(name, measurement, contents, False, (), contents.problems, contents.traits)
    file.seek(0)
    start = file.read(START_SIZE)
    if not start and is_named_as_compressed(name):
        return Examined(name, measurement, problems=("it is cut off before its first byte",))
    if is_worth_noting(name, start):
        traits, problems = read_plain(file)
        return Examined(name, measurement, problems=problems, traits=traits)
    if is_checksum_file(name):
        text = start + file.read() if measurement.size <= MAX_CHECKSUM_FILE else b""
        return Examined(name, measurement, traits=checksum_traits(text, name))
    return Examined(name, measurement)


def _unwrap(
    name: str,
    measurement: Measurement,
    file: IO[bytes],
    algorithms: Collection[str],
    look: Callable[[str, Measurement, IO[bytes]], Examined],
    wanted: Callable[[str], bool],
) -> Examined:
    wrapper = look(f"{name}.zip", measurement, file)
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
                inside.append(look(path.rpartition("/")[2], inner, copy))
    except LedgerError as error:
        problems = problems or (str(error),)
    return Examined(
        name, measurement, wrapper.contents, True, tuple(inside), problems, wrapper.traits
    )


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
