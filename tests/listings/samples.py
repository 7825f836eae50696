"""The same three files, listed in every format."""

import base64
import hashlib

from ledger.core.registries import DEFAULT_CRATE_REPOSITORY

FILES = {
    "café-1.0.tar.gz": b"source",
    "demo-1.0-py3-none-any.whl": b"a wheel",
    "demo_1.0_x64.zip": b"binaries",
}


def digest(content, algorithm="sha256"):
    return hashlib.new(algorithm, content).hexdigest()


def clearsigned(body):
    return (
        f"-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n{body}"
        "-----BEGIN PGP SIGNATURE-----\nVersion: 2\n\niQIzBAEBCAAdFiEE\n=ZNt8\n"
        "-----END PGP SIGNATURE-----\n"
    )


def _each(template, header=""):
    return header + "".join(
        template.format(
            name=name,
            size=len(content),
            hex=digest(content),
            spaced=hashlib.sha256(content).digest().hex(" "),
            grouped=hashlib.sha256(content).digest().hex(" ", 4).upper(),
            last=digest(content)[-8:].upper(),
            base64=base64.b64encode(hashlib.sha256(content).digest()).decode(),
            urlsafe=base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode()[:-1],
        )
        for name, content in FILES.items()
    )


_DONE = "CertUtil: -hashfile command completed successfully.\n"

# Each sample, with the format that it is recognised as and whether it states sizes.
SAMPLES = {
    "gnu": ("sha256sums", False, _each("{hex}  {name}\n")),
    "gnu-binary": ("sha256sums", False, _each("{hex} *./{name}\n")),
    "gnu-clearsigned": ("sha256sums", False, clearsigned(_each("{hex}  {name}\n"))),
    "name-first": ("sha256sums", False, _each("{name}: {hex}\n")),
    "name-above": ("sha256sums", False, _each("{name}\nSHA256: {hex}\n")),
    "debian": ("sha256sums", True, _each(" {hex} {size:>8} {name}\n", "SHA256:\n")),
    "gpg": ("sha256sums", False, _each("{name}: {grouped:.62}\n    {last}\n")),
    "electron": (
        "electron",
        True,
        _each("  - url: {name}\n    sha2: {hex}\n    size: {size}\n", "version: 1.0\nfiles:\n"),
    ),
    "bsd": ("bsd", False, _each("SHA256 ({name}) = {hex}\n")),
    "openssl": ("bsd", False, _each("SHA2-256({name})= {hex}\n")),
    "fedora": ("bsd", True, _each("# {name}: {size} bytes\nSHA256 ({name}) = {hex}\n")),
    "openbsd": ("bsd", True, _each("SHA256 ({name}) = {base64}\nSIZE ({name}) = {size}\n")),
    "pkgsrc": (
        "bsd",
        True,
        _each("SHA256 ({name}) = {hex}\nSize ({name}) = {size} bytes\n", "$NetBSD$\n\n"),
    ),
    "certutil": ("certutil", False, _each("SHA256 hash of {name}:\n{hex}\n" + _DONE)),
    "certutil-old": ("certutil", False, _each("SHA256 hash of file {name}:\n{spaced}\n" + _DONE)),
    "certutil-german": ("certutil", False, _each("SHA256-Hash von {name}:\n{hex}\n")),
    "powershell-table": (
        "powershell",
        False,
        _each("SHA256     {hex}     {name:40}\n", "\nAlgorithm  Hash  Path\n-----  ----  ----\n"),
    ),
    "powershell-columns": (
        "sha256sums",
        False,
        _each("{hex} {name:25}\n", "Hash Path\n---- ----\n"),
    ),
    "powershell-list": (
        "powershell",
        False,
        _each("\nAlgorithm : SHA256\nHash      : {hex}\nPath      : {name}\n"),
    ),
    "powershell-csv": (
        "csv",
        False,
        _each('"SHA256","{hex}","{name}"\n', '#TYPE FileHash\n"Algorithm","Hash","Path"\n'),
    ),
    "csv": ("csv", True, _each("{name},{size},{hex},true\n", "name,size,sha256,measured\n")),
    "csv-semicolons": ("csv", True, _each("{name};{size};{hex}\n", "sep=;\nName;Size;SHA256\n")),
    "markdown": ("csv", False, _each("| {name} | `{hex}` |\n", "| File | SHA-256 |\n|---|---|\n")),
    "gentoo": ("gentoo", True, _each("DIST {name} {size} SHA256 {hex}\n")),
    "record": (
        "record",
        True,
        _each("{name},sha256={urlsafe},{size}\n") + "d.dist-info/RECORD,,\n",
    ),
    "record-semicolons": (
        "record",
        True,
        _each("{name};sha256={urlsafe};{size};\n") + "RECORD;;;\n",
    ),
    "actions-bars": (
        "actions",
        False,
        _each(
            "|\n{name}\n|\n{size} Bytes |\nsha256:{hex}\n|\n",
            "Artifacts\nProduced during runtime\n| Name | Size | Digest | |\n|---|---|---|---|\n",
        ),
    ),
    "actions-tabs": (
        "actions",
        False,
        _each("{name}\n\t1.5 MB \t\nsha256:{hex}\n\t\n", "Name \tSize \tDigest \t\n"),
    ),
    "actions-spaces": ("actions", False, _each("{name} 1.5 MB sha256:{hex}\n")),
    "pylock": (
        "pylock",
        True,
        _each(
            '[[packages.wheels]]\nurl = "https://files.example/{name}"\nsize = {size}\n'
            'hashes = {{sha256 = "{hex}"}}\n',
            'lock-version = "1.0"\ncreated-by = "pip"\n[[packages]]\nname = "demo"\n',
        ),
    ),
    "uv": (
        "uv-lock",
        True,
        _each(
            '  {{ url = "https://files.example/{name}", hash = "sha256:{hex}", size = {size} }},\n',
            'version = 1\n[[package]]\nname = "demo"\nversion = "1.0"\n'
            'source = { registry = "https://index.example/simple" }\nwheels = [\n',
        )
        + "]\n",
    ),
}

CARGO_LOCK = f"""version = 4

[[package]]
name = "app"
version = "0.1.0"

[[package]]
name = "cudarc"
version = "0.19.3"
source = "registry+https://code.example{DEFAULT_CRATE_REPOSITORY}"
checksum = "{digest(b"cudarc")}"

[[package]]
name = "inner"
version = "1.0.0+build"
source = "sparse+https://user:secret@crates.example/index/"
checksum = "{digest(b"inner")}"

[[package]]
name = "forked"
version = "0.2.0"
source = "git+https://secret@code.example/forked?branch=next#0a1b2c3d"
"""
