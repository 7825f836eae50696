"""Small archives for tests. The same arguments always give the same bytes."""

import base64
import bz2
import csv
import gzip
import hashlib
import io
import json
import lzma
import re
import tarfile
import zipfile
from compression import zstd

COMPRESSORS = {
    "": bytes,
    "gz": lambda data: gzip.compress(data, mtime=0),
    "bz2": bz2.compress,
    "xz": lambda data: lzma.compress(data, preset=1),
    "zst": zstd.compress,
}


def zip_bytes(files, method=zipfile.ZIP_DEFLATED):
    """`files` maps paths to bytes. A list of pairs may repeat a path."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, data in _pairs(files):
            entry = zipfile.ZipInfo(date_time=(2020, 1, 1, 0, 0, 0))
            # The constructor would tidy the name, and record the system that runs the test.
            entry.filename = path
            entry.create_system = 3
            entry.external_attr = (0o40755 if path.endswith("/") else 0o100644) << 16
            archive.writestr(entry, data, method)
    return buffer.getvalue()


def tar_bytes(files, compression="gz"):
    """`compression` is gz, bz2, xz, zst, or empty for none. A path may be a `TarInfo`."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", encoding="utf-8") as archive:
        for path, data in _pairs(files):
            entry = path if isinstance(path, tarfile.TarInfo) else tarfile.TarInfo(path)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return COMPRESSORS[compression or ""](buffer.getvalue())


def record_bytes(files, record_path, algorithm="sha256"):
    """The RECORD that lists `files` and itself."""
    text = io.StringIO()
    rows = csv.writer(text, lineterminator="\n")
    for path, data in files.items():
        digest = base64.urlsafe_b64encode(hashlib.new(algorithm, data).digest()).rstrip(b"=")
        rows.writerow([path, f"{algorithm}={digest.decode()}", len(data)])
    rows.writerow([record_path, "", ""])
    return text.getvalue().encode()


def wheel_files(project, version, tag="py3-none-any", files=None, algorithm="sha256"):
    """The members of a sound wheel, RECORD last, for a test to damage before `zip_bytes`."""
    package = re.sub(r"[-_.]+", "_", project).lower()
    folder = f"{package}-{version}.dist-info"
    if files is None:
        files = {f"{package}/__init__.py": f'__version__ = "{version}"\n'.encode()}
    metadata = f"Metadata-Version: 2.1\nName: {project}\nVersion: {version}\n"
    purelib = "true" if tag.endswith("-any") else "false"
    wheel = f"Wheel-Version: 1.0\nGenerator: tests\nRoot-Is-Purelib: {purelib}\nTag: {tag}\n"
    members = dict(files)
    members.setdefault(f"{folder}/METADATA", metadata.encode())
    members.setdefault(f"{folder}/WHEEL", wheel.encode())
    return members | {f"{folder}/RECORD": record_bytes(members, f"{folder}/RECORD", algorithm)}


def wheel_bytes(project, version, tag="py3-none-any", files=None):
    """A sound wheel of `files`, or of one module. Its bytes differ with each argument."""
    return zip_bytes(wheel_files(project, version, tag, files))


def _pairs(files):
    return files.items() if isinstance(files, dict) else files


def executable(path, mode=0o755):
    """For `tar_bytes`."""
    entry = tarfile.TarInfo(path)
    entry.mode = mode
    return entry


def conda_bytes(project, version, files, build="0", **about):
    index = json.dumps({"name": project, "version": version, "build": build, **about}).encode()
    stem = f"{project}-{version}-{build}.tar.zst"
    parts = {
        "metadata.json": b'{"conda_pkg_format_version": 2}',
        f"pkg-{stem}": tar_bytes(files, "zst"),
        f"info-{stem}": tar_bytes({"info/index.json": index}, "zst"),
    }
    return zip_bytes(parts, zipfile.ZIP_STORED)


def deb_bytes(project, version, files):
    control = f"Package: {project}\nVersion: {version}\n".encode()
    parts = {
        "debian-binary": b"2.0\n",
        "control.tar.gz": tar_bytes({"./control": control}),
        "data.tar.xz": tar_bytes(files, "xz"),
    }
    return b"!<arch>\n" + b"".join(
        f"{name:<16}{0:<12}{0:<6}{0:<6}{100644:<8}{len(data):<10}`\n".encode()
        + data
        + b"\n" * (len(data) % 2)
        for name, data in parts.items()
    )
