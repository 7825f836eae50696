"""Where the default package registries are, as the libraries that track them have it."""

from urllib.parse import urlsplit

from packageurl.contrib.purl2url import get_download_url, get_repo_url

_CRATES = urlsplit(get_repo_url("pkg:cargo/any")).hostname  # type: ignore[no-untyped-call]
_NPM = urlsplit(get_download_url("pkg:npm/any@1")).hostname  # type: ignore[no-untyped-call]
_PYTHON = urlsplit(get_repo_url("pkg:pypi/any")).hostname  # type: ignore[no-untyped-call]

DEFAULT_PYTHON_INDEX = f"https://{_PYTHON}/simple/"
DEFAULT_NPM_REGISTRY = f"https://{_NPM}/"
DEFAULT_CRATE_INDEX = f"https://index.{_CRATES}/"
DEFAULT_CRATE_REPOSITORY = f"/rust-lang/{_CRATES}-index"
"""Lock files name the default registry by this repository, however it was fetched."""
