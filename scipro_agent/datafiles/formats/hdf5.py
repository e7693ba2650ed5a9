"""HDF5, with the conventions of NeXus and NetCDF 4, through h5py. No other file is ever opened."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from scipro_agent.datafiles.arrays import bare, centres, pick, vector
from scipro_agent.datafiles.files import DataFile
from scipro_agent.datafiles.findings import Unreadable, listed
from scipro_agent.datafiles.formats.igor_waves import scaled_axis
from scipro_agent.datafiles.labels import as_text, variable_label
from scipro_agent.datafiles.scan import Axis, Scan, as_floats

NAME = "an HDF5 file"

_MOST_SOFT_LINKS = 16
_ELSEWHERE = '"{}" lies in another file, which is not opened. Save the data in one file.'


@dataclass(frozen=True)
class _Field:
    """A dataset that loads the part for which it is indexed, unpacked as its attributes say."""

    dataset: Any

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.dataset.shape)

    def __getitem__(self, index: Any) -> Any:
        dataset, attrs = self.dataset, self.dataset.attrs
        if dataset.external or dataset.is_virtual:
            raise Unreadable(_ELSEWHERE.format(dataset.name))
        if dataset.dtype.kind not in "biuf":
            raise Unreadable(f'"{dataset.name}" holds no real numbers.')
        stored = dataset[index]
        gaps = [np.ravel(attrs[key])[0] for key in ("_FillValue", "missing_value") if key in attrs]
        values = np.where(np.isin(stored, gaps), np.nan, as_floats(stored))
        factor = attrs.get("scale_factor", attrs.get("scaling_factor", 1))
        return values * as_floats(factor) + as_floats(attrs.get("add_offset", 0))


def recognises(file: DataFile) -> bool:
    # A block of the writer's own may come first, as in MATLAB's files.
    return any(file.head.startswith(b"\x89HDF\r\n\x1a\n", at) for at in (0, 512, 1024, 2048))


def read(file: DataFile) -> Scan:
    import h5py

    root = file.resources.enter_context(h5py.File(file.path, "r", locking=False))
    nodes: list[Any] = [root]
    root.visititems(lambda _, node: nodes.append(node))  # which follows no soft or external link
    groups = {node.name: node for node in nodes if isinstance(node, h5py.Group)}
    plots = {name[1:] or "/": group for name, group in groups.items() if _signal_of(group)}
    datasets = {node.name[1:]: node for node in nodes if _is_numeric(node)}
    if plots and not _wants_another(file, plots, datasets):
        default = None if file.unused_parts else _default(root)
        if default is not None and (others := [n for n in plots if plots[n] != default]):
            file.found.notes.append(f"read its default data. select can pick {listed(others)}")
        return _nexus(file.choose(plots, "datasets") if default is None else default)
    scans = {name: _plain(node) for name, node in _without_coordinates(datasets)}
    for group in groups.values() if all(d.size < 2 for d in datasets.values()) else ():
        for name in group:
            _member(group, name)  # to say so, if the data lie elsewhere
    return pick(scans, file)


def _wants_another(file: DataFile, plots: dict[str, Any], datasets: dict[str, Any]) -> bool:
    """Whether the user selects a dataset by its path, past what NeXus offers."""
    wanted = str(file.unused_parts[0]).lstrip("/") if file.unused_parts else ""
    return wanted in datasets and wanted not in plots


def _is_numeric(node: Any) -> bool:
    return bool(getattr(node, "shape", None)) and node.dtype.kind in "biuf"


def _member(group: Any, path: str, depth: int = 0) -> Any:
    """What a path leads to, or None. A soft link is taken step by step, as it may lead outside."""
    import h5py

    node = group.file if path.startswith("/") else group
    for name in filter(lambda name: name not in ("", "."), path.split("/")):
        link = node.get(name, getlink=True) if isinstance(node, h5py.Group) else None
        if isinstance(link, h5py.ExternalLink):
            raise Unreadable(_ELSEWHERE.format(f"{node.name.rstrip('/')}/{name}"))
        if link is None or depth > _MOST_SOFT_LINKS:
            return None
        node = (
            _member(node, link.path, depth + 1) if isinstance(link, h5py.SoftLink) else node[name]
        )
    return node


def _default(node: Any) -> Any:
    for _ in range(_MOST_SOFT_LINKS):
        if node is None or _signal_of(node):
            return node
        node = _member(node, name) if (name := as_text(node.attrs.get("default"))) else None
    return None


def _signal_of(group: Any) -> str:
    """The name of an NXdata group's data. Older files mark the field, and some mark nothing."""
    is_plot = as_text(group.attrs.get("NX_class")) == "NXdata"
    if hasattr(group, "shape") or not (is_plot or "axes" in group.attrs):
        return ""
    if signal := as_text(group.attrs.get("signal")):
        return signal
    marked = (name for name, field in _fields(group) if as_text(field.attrs.get("signal")) == "1")
    return next(marked, "data" if "axes" in group.attrs and "data" in list(group) else "")


def _fields(group: Any) -> Iterator[tuple[str, Any]]:
    for name in group:
        try:
            field = _member(group, name)
        except Unreadable:
            continue
        if _is_numeric(field):
            yield name, field


def _nexus(group: Any) -> Scan:
    name = _signal_of(group)
    if not _is_numeric(signal := _member(group, name)):
        raise Unreadable(f'"{group.name}" names "{name}" as its signal, which holds no numbers.')
    stated = np.ravel(group.attrs.get("axes", signal.attrs.get("axes", [])))
    names = [
        part.strip() for text in stated for part in re.split("[:,]", as_text(text).strip("[]"))
    ]
    places = dict(enumerate(names))
    for key in names:
        if len(indices := np.ravel(group.attrs.get(f"{key}_indices", []))) == 1:
            places = {n: other for n, other in places.items() if other != key}
            places[int(indices[0])] = key
    for key, field in () if names else _fields(group):
        place, primary = (as_text(field.attrs.get(mark)) for mark in ("axis", "primary"))
        if place.isdigit() and (int(place) - 1 not in places or primary == "1"):
            places[int(place) - 1] = key
    scan = _plain(signal)
    axes = list(scan.axes)
    for n, size in enumerate(signal.shape):
        axis: Any = _member(group, places[n]) if places.get(n, ".") != "." and size > 1 else None
        if _is_numeric(axis) and axis.size == max(axis.shape):
            values = centres(vector(_Field(axis)), size)
            axes[n] = Axis(variable_label(places[n], axis.attrs), values)
    return replace(scan, axes=tuple(axes), label=variable_label(name, signal.attrs))


def _without_coordinates(datasets: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """NetCDF keeps a variable's axes, and further coordinates, as datasets beside it."""
    named = (as_text(node.attrs.get("coordinates")).split() for node in datasets.values())
    coordinates = {name for names in named for name in names}
    for path, node in datasets.items():
        if not node.is_scale and path.rpartition("/")[2] not in coordinates:
            yield path, node


def _plain(dataset: Any) -> Scan:
    """With the axes that are attached to it as dimension scales, or as Igor's scaling."""
    scan = bare(_Field(dataset), _label(dataset))
    axes = list(scan.axes)
    for n, size in enumerate(dataset.shape):
        if len(dimension := dataset.dims[n]):
            is_empty = as_text(dimension[0].attrs.get("NAME")).startswith("This is a netCDF dim")
            has_values = _is_numeric(dimension[0]) and not is_empty
            axes[n] = Axis(
                _label(dimension[0]), vector(_Field(dimension[0])) if has_values else None
            )
        elif "IGORWaveScaling" in dataset.attrs and n < 4:
            step, first = dataset.attrs["IGORWaveScaling"][n + 1]
            units = dataset.attrs.get("IGORWaveUnits", [""] * 5)
            axes[n] = scaled_axis(n, first, step, size, as_text(units[n + 1]))
    return replace(scan, axes=tuple(axes))


def _label(dataset: Any) -> str:
    return variable_label(dataset.name.rpartition("/")[2], dataset.attrs)
