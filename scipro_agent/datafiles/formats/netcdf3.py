"""NetCDF 3, through SciPy. Version 4 is HDF5."""

from typing import Any

from scipro_agent.datafiles.arrays import pick, vector
from scipro_agent.datafiles.files import DataFile
from scipro_agent.datafiles.labels import as_text, variable_label
from scipro_agent.datafiles.scan import Axis, Scan

NAME = "a NetCDF file"


def recognises(file: DataFile) -> bool:
    return file.head[:4] in (b"CDF\x01", b"CDF\x02", b"CDF\x05")


def read(file: DataFile) -> Scan:
    from scipy.io import netcdf_file

    stream = file.resources.enter_context(file.path.open("rb"))
    opened = file.resources.enter_context(netcdf_file(stream, mmap=True, maskandscale=True))
    variables = {name: one for name, one in opened.variables.items() if one.typecode() != "c"}
    named = (as_text(getattr(one, "coordinates", "")).split() for one in variables.values())
    coordinates = {*opened.dimensions, *(name for names in named for name in names)}

    def label(name: str) -> str:
        return variable_label(name, vars(variables[name]) if name in variables else {})

    def axis(name: str) -> Axis:
        return Axis(label(name), vector(variables[name]) if name in variables else None)

    def scan(name: str, variable: Any) -> Scan:
        return Scan(tuple(map(axis, variable.dimensions)), variable, label(name))

    data = {name: scan(name, one) for name, one in variables.items() if name not in coordinates}
    return pick(data, file, "variables")
