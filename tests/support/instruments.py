"""One small cut, written as instruments and their programs write it."""

import struct

import numpy as np

from scipro_agent.datafiles.files import ReadOptions
from scipro_agent.datafiles.findings import Findings
from scipro_agent.datafiles.reader import read_file

ENERGY = np.array([16.6, 16.7, 16.8, 16.9, 17.0])
ANGLE = np.array([-2.0, 0.0, 2.0])
CUT = np.array([[90, 95, 99], [80, 89, 85], [83, 86, 88], [40, 45, 47], [1, 3, 2]], dtype=float)
EDC = CUT.sum(axis=1)


def read(path, content=None, **options):
    """The table of a file, which is written first if `content` is given."""
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_file(path, path.parent, ReadOptions(**options), Findings())


def assert_is(table, labels, values=CUT):
    """That it is the cut or a curve over its energies, whichever way round it is stored."""
    if table.columns is not None and len(table.rows) != len(ENERGY):
        table = table.transposed()
    assert (table.row_label, table.column_label) == labels
    assert table.rows.tolist() == ENERGY.tolist()
    assert table.values.tolist() == values.tolist()
    assert table.columns is None or table.columns.tolist() == ANGLE.tolist()


def lines(*columns, gap=" "):
    return "".join(gap.join(f"{v:g}" for v in row) + "\n" for row in np.column_stack(columns))


def igor_wave(name, values, scales, order="<"):
    """A binary wave of version 5. Each scale is its first value, its step and its text."""
    texts = [text.encode() for _, _, text in scales]
    data = np.asarray(values).astype(f"{order}f4").tobytes("F")
    head = bytearray(384)

    def four(numbers):
        return [*numbers, 0, 0, 0][:4]

    struct.pack_into(f"{order}hhi", head, 0, 5, 0, 320 + len(data))
    struct.pack_into(f"{order}4i", head, 20, *four(map(len, texts)))
    struct.pack_into(f"{order}ih", head, 76, np.size(values), 2)
    struct.pack_into("32s", head, 92, name.encode())
    struct.pack_into(f"{order}4i", head, 132, *four(np.shape(values)))
    struct.pack_into(f"{order}4d", head, 148, *four(step for _, step, _ in scales))
    struct.pack_into(f"{order}4d", head, 180, *four(first for first, _, _ in scales))
    checksum = -int(np.frombuffer(head, f"{order}u2").sum()) & 0xFFFF
    struct.pack_into(f"{order}H", head, 2, checksum)
    return bytes(head) + data + b"".join(texts)


def igor_experiment(*waves, order="<"):
    return b"".join(struct.pack(f"{order}Hhi", 3, 0, len(wave)) + wave for wave in waves)
