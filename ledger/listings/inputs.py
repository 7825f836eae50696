"""What a build was made from, according to a lock file or a log."""

from collections.abc import Iterable

lazy from packageurl import PackageURL

from ledger.core.errors import LedgerError
from ledger.core.model import Build, BuildInput, Claim, storable
from ledger.listings.document import decode
from ledger.listings.locks import cargo_log
from ledger.listings.locks.pins import Locked
from ledger.listings.read import LOCK_READERS
from ledger.listings.recognise import recognise


def read_build_inputs(data: bytes, filename: str) -> Build:
    """A build with only its inputs, toolchain, image and outcomes set, where the file has them."""
    document = decode(data, filename)
    if read_lock := LOCK_READERS.get(recognise(document.text)):
        return Build(inputs=_inputs(read_lock(document), filename))
    log = cargo_log.plain(document.text)
    build_passed, tests_passed = cargo_log.outcomes(log)
    build = Build(
        inputs=_inputs(cargo_log.packages(log), filename),
        toolchain=cargo_log.toolchain(log),
        image=cargo_log.image(log),
        build_passed=build_passed,
        tests_passed=tests_passed,
    )
    if build == Build():
        raise LedgerError(
            f"{filename} names no build inputs in a known form. "
            "Give a Cargo.lock, pylock.toml or uv.lock, or the log of a cargo or crater run"
        )
    return build


def _inputs(packages: Iterable[Locked], filename: str) -> tuple[BuildInput, ...]:
    """One input for each file: a Python lock does not say which of its wheels was installed."""
    inputs = {}
    for package in packages:
        name = storable(package.name, f"in {filename}, the package")
        version = package.version and storable(package.version, f"in {filename}, the version")
        for file in package.files or (Claim(""),):
            qualifiers = dict(package.qualifiers)
            if package.type == "pypi" and file.name:
                qualifiers["file_name"] = file.name
            try:
                purl = PackageURL(package.type, None, name, version, qualifiers).to_string()
            except ValueError as error:
                raise LedgerError(
                    f"{filename} has a package with no usable name. Generate the file again"
                ) from error
            key = (purl, *sorted(file.digests.items()))
            inputs[key] = BuildInput(purl, name, version, file.digests)
    return tuple(inputs[key] for key in sorted(inputs))
