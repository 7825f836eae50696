"""What the user states about a build: its inputs, toolchain and image."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from ledger.core.addresses import conceal_typed
from ledger.core.entries import canonical
from ledger.core.model import Build, storable
from ledger.core.text import read_bounded
lazy from ledger.listings.inputs import read_build_inputs
lazy from ledger.listings.read import MAX_LISTING_BYTES


def stated_build(files: Sequence[str], toolchain: str | None, image: str | None) -> Build | None:
    """None if nothing was stated. A flag wins over a file, and a failure over a pass."""
    if not (files or toolchain or image):
        return None
    read = [
        read_build_inputs(read_bounded(Path(f), MAX_LISTING_BYTES), Path(f).name) for f in files
    ]
    inputs = {canonical(each): each for build in read for each in build.inputs}
    # A log names a crate that a lock file also pins; the entry with a digest says it all.
    pinned = {each.purl for each in inputs.values() if each.digests}
    return Build(
        toolchain=_first(toolchain, *(build.toolchain for build in read)),
        image=_first(image, *(build.image for build in read)),
        build_passed=min(
            (b.build_passed for b in read if b.build_passed is not None), default=None
        ),
        tests_passed=min(
            (b.tests_passed for b in read if b.tests_passed is not None), default=None
        ),
        inputs=tuple(
            each for _, each in sorted(inputs.items()) if each.digests or each.purl not in pinned
        ),
    )


def with_stated(found: Build | None, stated: Build | None) -> Build | None:
    if not (found and stated):
        return found or stated
    return replace(
        found,
        toolchain=stated.toolchain,
        image=stated.image,
        build_passed=stated.build_passed,
        tests_passed=stated.tests_passed,
        inputs=stated.inputs,
    )


def _first(*texts: str | None) -> str | None:
    given = (storable(text, "the toolchain or image") for text in texts if text)
    return next(map(conceal_typed, given), None)
