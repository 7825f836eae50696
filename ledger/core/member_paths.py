"""What the path of a member says about its purpose."""

import re

PYPIRC = ".pypirc"

_FIXTURE_FOLDER = re.compile(
    r"(?:^|/)(?:_*(?:\w+[-_])?(?:tests?|testing|fixtures?|mocks?)_*|test[-_]?(?:data|suite|cases?"
    r"|files|resources|assets)|t|specs?|e2e|examples?|samples?|docs?|templates?)/",
    re.IGNORECASE,
)
_BORROWED_FOLDER = re.compile(
    r"(?:^|/)(?:_?vendor(?:ed)?|third[-_]?party|node_modules|(?:site|dist)-packages)/"
)
_CREDENTIALS = re.compile(
    r"(?:^|/)(?:\.pypirc|[._]netrc|\.git-credentials|\.pgpass|\.vault-token"
    r"|gha-creds-[0-9a-f]+\.json|application_default_credentials\.json"
    r"|\.(?:aws|gem|cargo)/credentials(?:\.toml)?|\.ssh/id_(?:rsa|dsa|ecdsa|ed25519))\Z"
)
_CREDENTIALS_END = ("rc", "credentials", "pass", "token", ".json", ".toml", "sa", "25519")


def is_fixture(path: str) -> bool:
    """Whether it lies among tests, examples or docs, where a project keeps odd files on purpose."""
    return _FIXTURE_FOLDER.search(path) is not None


def is_borrowed(path: str) -> bool:
    """Whether it came with a dependency. pip, for one, has launchers for three machines."""
    return _BORROWED_FOLDER.search(path) is not None


def is_credentials(path: str) -> bool:
    """Whether a file of this name only ever holds credentials, and this one is no fixture."""
    is_named_so = path.endswith(_CREDENTIALS_END) and _CREDENTIALS.search(path)
    return bool(is_named_so) and not is_fixture(path)
