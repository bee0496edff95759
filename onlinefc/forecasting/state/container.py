"""The bytes of a state file: JSON and raw arrays, under a format number and a checksum."""

import hashlib
import json
import os
import shutil
import struct
import uuid
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from onlinefc.errors import OnlinefcError

MAGIC = b"onlinefc"
FORMAT = 2
_HEAD = struct.Struct("<8sII")  # magic, format, bytes of JSON
_TYPES = {code: np.dtype(code) for code in ("<f8", "<f4", "<i8", "<i4", "|i1", "|u1", "|b1")}
_ALIGNMENT = 8


def pack(document: dict[str, Any]) -> bytes:
    """Each array in the document is replaced by {"$array": [type, shape, offset]}."""
    parts: list[bytes] = []
    size = 0

    def place(value: object) -> object:
        nonlocal size
        array = np.asarray(value)
        kind = array.dtype.newbyteorder("<")
        if kind.str not in _TYPES:
            raise OnlinefcError(f"State must be arrays of numbers, not {type(value).__name__}.")
        parts.append(array.astype(kind, copy=False).tobytes() + bytes(-array.nbytes % _ALIGNMENT))
        size += len(parts[-1])
        return {"$array": [kind.str, array.shape, size - len(parts[-1])]}

    text = json.dumps(document, default=place, separators=(",", ":")).encode()
    body = b"".join([_HEAD.pack(MAGIC, FORMAT, len(text)), text, *parts])
    return body + xxhash.xxh3_128_digest(body)


def unpack(contents: bytes) -> tuple[int, dict[str, Any]]:
    """The format number, and the document. Its arrays share one block of memory."""
    check_magic(contents[: len(MAGIC)])
    if len(contents) < _HEAD.size:
        raise OnlinefcError("The state file is truncated. Restore a backup, or fit again.")
    _, version, length = _HEAD.unpack_from(contents)
    if version > FORMAT:
        raise OnlinefcError(
            f"The state file has format {version}, from a newer version of onlinefc; this one "
            f"reads up to format {FORMAT}. Upgrade onlinefc."
        )
    checksum = hashlib.sha256() if version == 1 else xxhash.xxh3_128()
    checksum.update(body := memoryview(contents)[: -checksum.digest_size])
    if checksum.digest() != contents[-checksum.digest_size :]:
        raise OnlinefcError(
            "The state file is damaged: it was truncated or altered, and its checksum is wrong. "
            "Restore a backup, or fit again."
        )
    arrays = np.frombuffer(body[_HEAD.size + length :], np.uint8).copy()

    def restore(item: dict[str, Any]) -> object:
        if "$array" not in item or not isinstance(item["$array"], list):
            return item
        kind, shape, offset = item["$array"]
        if not 0 <= offset <= len(arrays):
            raise ValueError("an array is outside it")
        array = np.ndarray(shape, _TYPES[kind], arrays, offset)
        return array.copy() if offset % _ALIGNMENT else array

    document: dict[str, Any] = json.loads(
        bytes(body[_HEAD.size : _HEAD.size + length]), object_hook=restore
    )
    return version, document


def outline(contents: bytes) -> bytes:
    """All that comes before the arrays."""
    return bytes(contents[: _HEAD.size + _HEAD.unpack_from(contents)[2]])


def check_magic(start: bytes) -> None:
    if not start or not MAGIC.startswith(start):
        raise OnlinefcError(f"It is {'not' if start else 'empty, not'} a state file of onlinefc.")


def read(path: Path) -> bytes:
    """The contents of a file, unless its first bytes show that it is something else."""
    with path.open("rb") as file:
        check_magic(file.read(len(MAGIC)))
        file.seek(0)
        return file.read()


def write_atomically(path: Path, contents: bytes) -> None:
    path = path.resolve()
    temporary = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with temporary.open("xb") as file:
            if path.exists():
                shutil.copymode(path, temporary)
            file.write(contents)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
    if os.name == "posix":
        # The new name is safe from a power cut only once its folder is synced.
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
