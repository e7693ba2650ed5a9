"""NumPy's .npy and .npz. No pickle is ever loaded."""

import zipfile
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from scipro_agent.datafiles.arrays import Deferred, bare, pick
from scipro_agent.datafiles.files import DataFile, refuse_too_many_cells
from scipro_agent.datafiles.findings import Unreadable
from scipro_agent.datafiles.labels import label_of
from scipro_agent.datafiles.scan import Scan

NAME = "a NumPy file"

_WIDEST_RECORD = 1024


def recognises(file: DataFile) -> bool:
    if not file.head.startswith(b"PK\x03\x04"):
        return file.head.startswith(npy.MAGIC_PREFIX)
    name_length = int.from_bytes(file.head[26:28], "little")
    return file.head[30 : 30 + name_length].endswith(b".npy")


def read(file: DataFile) -> Scan:
    if file.head.startswith(npy.MAGIC_PREFIX):
        with file.path.open("rb") as stream:
            shape, dtype = _header(stream)
        if dtype.hasobject:
            raise Unreadable(
                "it holds pickled objects, which are never loaded. Save plain numbers."
            )
        refuse_too_many_cells(shape)
        array = np.load(file.path, mmap_mode="r", allow_pickle=False)
        if not dtype.names:
            return bare(array)
        return pick(dict(_arrays("", shape, dtype, lambda: array)), file, "arrays")
    archive = file.resources.enter_context(zipfile.ZipFile(file.path))
    arrays: dict[str, Scan] = {}
    for member in (name for name in archive.namelist() if name.endswith(".npy")):
        with archive.open(member) as stream:
            shape, dtype = _header(stream)
        load = cache(partial(_load, archive, member))
        arrays.update(_arrays(member.removesuffix(".npy"), shape, dtype, load))
    return pick(arrays, file, "arrays of plain numbers")


def _header(stream: IO[bytes]) -> tuple[tuple[int, ...], np.dtype[Any]]:
    is_first_version = npy.read_magic(stream) == (1, 0)
    read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
    shape, _, dtype = read_header(stream)
    return shape, dtype


def _load(archive: zipfile.ZipFile, member: str) -> Any:
    with archive.open(member) as stream:
        return npy.read_array(stream, allow_pickle=False)


def _arrays(
    name: str, shape: tuple[int, ...], dtype: np.dtype[Any], load: Callable[[], Any]
) -> Iterator[tuple[str, Scan]]:
    """An array of numbers, or each such field of an array of records."""
    if dtype.kind in "biuf":
        yield name, bare(Deferred(shape, load), label_of(name))
    elif dtype.names and not dtype.hasobject and dtype.itemsize <= _WIDEST_RECORD:
        for field in dtype.names:
            yield from _arrays(field, shape, dtype[field], partial(lambda f: load()[f], field))
