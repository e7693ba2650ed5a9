"""Igor's binary waves (.ibw) and packed experiments (.pxt, .pxp), through igor2."""

import logging
import struct
from collections.abc import Mapping
from itertools import accumulate, pairwise
from typing import Any

from scipro_agent.datafiles import files
from scipro_agent.datafiles.arrays import pick
from scipro_agent.datafiles.files import DataFile, by_name
from scipro_agent.datafiles.findings import Unreadable
from scipro_agent.datafiles.formats.igor_waves import scaled_axis
from scipro_agent.datafiles.labels import as_text, label_of
from scipro_agent.datafiles.scan import Scan, as_floats

NAME = "an Igor file"

_WAVE_RECORD, _LAST_RECORD_TYPE, _MOST_RECORDS = 3, 100, 100_000
# By a wave's version, where it states its number of points, and in version 5 its shape too.
_POINTS_AT = {1: 50, 2: 58, 3: 62, 5: 76}
_SHAPE_AT = 132
# By version, how it begins: with the sizes of its parts, in bytes.
_PART_SIZES = {1: "2xI", 2: "2x3I", 3: "2x4I", 5: "4x13I"}


def recognises(file: DataFile) -> bool:
    return bool(_packing(file) or (len(file.head) > 120 and _byte_order(file.head)))


def read(file: DataFile) -> Scan:
    from igor2 import binarywave, packed

    # Before it raises over a damaged wave, it logs all the wave's bytes.
    logging.getLogger("igor2").setLevel(logging.CRITICAL)
    files.refuse_too_many_bytes(file.path, files.MAX_BYTES)
    if packing := _packing(file):
        order, heads = packing
        for head in heads:
            _check_claims(head, file)
        records, _ = packed.load(str(file.path), initial_byte_order=order)
        waves = [record.wave["wave"] for record in records if hasattr(record, "wave")]
    else:
        _check_claims(file.head, file)
        waves = [binarywave.load(str(file.path))["wave"]]
    numeric = [wave for wave in waves if wave["wData"].dtype.kind in "iuf" and wave["wData"].ndim]
    return pick(by_name([_named_scan(wave) for wave in numeric]), file, "waves")


def _byte_order(wave: bytes) -> str | None:
    fitting = (o for o in "<>" if struct.unpack_from(f"{o}H", wave)[0] in _POINTS_AT)
    return next(fitting, None)


def _packing(file: DataFile) -> tuple[str, list[bytes]] | None:
    """A packed file's byte order, and the first bytes of each wave.

    It has no signature, but the lengths of its records lead exactly to its end.
    """
    size = file.path.stat().st_size
    with file.path.open("rb") as stream:
        for order in "<>":
            position, heads = 0, []
            for _ in range(_MOST_RECORDS):
                stream.seek(position)
                if len(header := stream.read(8)) < 8:
                    break
                kind, _, length = struct.unpack(f"{order}HhI", header)
                if kind & 0x7FFF > _LAST_RECORD_TYPE:
                    break
                heads += [stream.read(_SHAPE_AT + 16)] if kind == _WAVE_RECORD else []
                position += 8 + length
            if position == size and heads:
                return order, heads
    return None


def _check_claims(wave: bytes, file: DataFile) -> None:
    if order := _byte_order(wave):
        (version,) = struct.unpack_from(f"{order}H", wave)
        shape = struct.unpack_from(f"{order}I", wave, _POINTS_AT[version])
        if version == 5:
            shape = tuple(filter(None, struct.unpack_from(f"{order}4I", wave, _SHAPE_AT))) or shape
        files.refuse_too_many_cells(shape, is_whole=True)
        if sum(struct.unpack_from(order + _PART_SIZES[version], wave)) > file.path.stat().st_size:
            raise Unreadable("it begins like an Igor file, but is cut short or damaged.")


def _named_scan(wave: Mapping[str, Any]) -> tuple[str, Scan]:
    header, values = wave["wave_header"], wave["wData"]
    if "sfA" in header:
        steps, firsts = header["sfA"], header["sfB"]
        # Texts of more than three letters follow the data, run together.
        ends = [0, *accumulate(wave["bin_header"]["dimEUnitsSize"])]
        long = [wave["dimension_units"][start:end] for start, end in pairwise(ends)]
        units = [
            text or b"".join(short) for text, short in zip(long, header["dimUnits"], strict=True)
        ]
    else:
        steps, firsts, units = [header["hsA"]], [header["hsB"]], [b"".join(header["xUnits"])]
    axes = tuple(
        scaled_axis(n, float(as_floats(firsts[n])), float(steps[n]), size, as_text(units[n]))
        for n, size in enumerate(values.shape)
    )
    name = as_text(header["bname"])
    unit = wave.get("data_units") or b"".join(header["dataUnits"])
    return name, Scan(axes, values, label_of(name, unit))
