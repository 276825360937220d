"""The bundle file: one zip, with `manifest.json` and a `<name>.onnx` for each graph."""

import hashlib
import io
import zipfile
import zlib

import msgspec

from fusewise.model.manifest import FORMAT, Manifest

MANIFEST = "manifest.json"
MOST_BYTES = 128 * 2**20  # packed or unpacked
MOST_FILES = 1000


class BadBundleError(Exception):
    """Completes the sentence "the bundle ..."."""


class _Versioned(msgspec.Struct):
    format: int


def pack(manifest: Manifest, graphs: dict[str, bytes]) -> bytes:
    """The same contents always give the same bytes."""
    files = {MANIFEST: msgspec.json.encode(manifest)} | {f"{name}.onnx": g for name, g in graphs.items()}
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, compresslevel=1)
    return packed.getvalue()


def digest(bundle: bytes) -> str:
    """What a device's `info` and the report call it."""
    return hashlib.sha256(bundle).hexdigest()[:12]


def unpack(data: bytes) -> tuple[Manifest, dict[str, bytes]]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            entries = archive.infolist()
            if len(entries) > MOST_FILES or sum(entry.file_size for entry in entries) > MOST_BYTES:
                raise BadBundleError(f"unpacks to more than {MOST_BYTES >> 20} MB or {MOST_FILES} files")
            text = _read(archive, MANIFEST)
            if (found := msgspec.json.decode(text, type=_Versioned).format) not in range(1, FORMAT + 1):
                raise BadBundleError(f"has format {found}, and this version of fusewise reads up to {FORMAT}")
            manifest = msgspec.json.decode(text, type=Manifest)
            graphs = {name: _read(archive, f"{name}.onnx") for name in manifest.graphs}
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, ValueError) as error:
        raise BadBundleError(f"is damaged ({error})") from error
    for name, graph in graphs.items():
        if hashlib.sha256(graph).hexdigest() != manifest.graphs[name].sha256:
            raise BadBundleError(f"is damaged ({name}.onnx does not match its checksum)")
    return manifest, graphs


def _read(archive: zipfile.ZipFile, name: str) -> bytes:
    """Never inflates more than the entry declares, which only these two methods can promise."""
    entry = archive.getinfo(name)
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{name} is neither stored nor deflated")
    with archive.open(entry) as file:
        return file.read(entry.file_size)
