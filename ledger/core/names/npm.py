"""The two names of an npm tarball: that of `npm pack`, and that of the registry."""

import re


def registry_name(name: str, package: str) -> str | None:
    """What a registry calls this tarball of `package`; None if it is named after another.

    It drops the scope and the build metadata, so `acme-demo-1.0.0+b5.tgz` is `demo-1.0.0.tgz`.
    `package` may be normalised.
    """
    if not name.endswith(".tgz"):
        return None
    scope, _, own = (
        "[-_.]+".join(map(re.escape, re.split("[-_.]+", part)))
        for part in package.removeprefix("@").rpartition("/")
    )
    pattern = rf"(?:{scope}-)?({own}-v?\d[^+]*)(?:\+.*)?\.tgz"
    found = re.fullmatch(pattern, name.rpartition("/")[2], re.IGNORECASE)
    return f"{found[1]}.tgz" if found else None
