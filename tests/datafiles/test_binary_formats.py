import io
import struct
import sys
import zipfile

import h5py
import numpy as np
import pytest
import xarray as xr
from astropy.io import fits
from openpyxl import Workbook

from scipro_agent.datafiles.findings import Unreadable
from tests.support.instruments import (
    ANGLE,
    CUT,
    EDC,
    ENERGY,
    assert_is,
    igor_experiment,
    igor_wave,
    read,
)

SCALES = [(16.6, 0.1, "Kinetic Energy [eV]"), (-2, 2, "deg")]
IGOR = "Kinetic Energy [eV]", "y (deg)"
NEXUS = "energies (eV)", "angles (deg)"


@pytest.fixture
def path(tmp_path):
    """A format is told by its first bytes, so the suffix says nothing."""
    return tmp_path / "data.bin"


def array():
    axes = {"alpha": ("alpha", ANGLE, {"units": "deg"}), "eV": ENERGY.astype("f4")}
    return xr.DataArray(CUT.T, axes, list(axes), name="counts")


def nxdata(file, name="entry/data", values=CUT.T, energies=ENERGY):
    group = file.create_group(name)
    group.attrs.update(NX_class="NXdata", signal="data", axes=["angles", "energies"])
    group["data"], group["angles"], group["energies"] = values, ANGLE, energies
    group["angles"].attrs["units"], group["energies"].attrs["units"] = "deg", "eV"
    return group


def saved(save, *arrays, **named):
    save(stream := io.BytesIO(), *arrays, **named)
    return stream.getvalue()


@pytest.mark.parametrize("engine", ["scipy", "h5netcdf"])
def test_netcdf(engine, path):
    labels = "eV", "alpha (deg)"
    packed = {"counts": {"dtype": "i2", "scale_factor": 0.5, "_FillValue": -1}}
    array().expand_dims(beta=[3.0]).to_netcdf(path, engine=engine, encoding=packed)
    assert_is(read(path), labels)
    scan = xr.concat([2 * array(), array()], xr.DataArray([0.0, 1.0], dims="beta", name="beta"))
    xr.Dataset({"a": scan, "b": array()}).to_netcdf(path, engine=engine)
    with pytest.raises(Unreadable, match=r"2 (variables|datasets)"):
        read(path)
    assert_is(read(path, parts=["a"], slices={"beta": 1}), labels)
    array().drop_vars("eV").to_netcdf(path, engine=engine)
    with pytest.raises(Unreadable, match='no values for its axis "eV"'):
        read(path)


def test_nexus_follows_its_default_and_otherwise_lists_its_data(path):
    with h5py.File(path, "w") as file:
        nxdata(file, energies=np.arange(6) * 0.125 + 1)
        nxdata(file, "entry/other")
    with pytest.raises(Unreadable, match='"entry/data", "entry/other"'):
        read(path)
    assert read(path, parts=["data"]).columns.tolist() == [1.0625, 1.1875, 1.3125, 1.4375, 1.5625]
    with h5py.File(path, "a") as file:
        file.attrs["default"], file["entry"].attrs["default"] = "entry", "other"
    assert_is(read(path), NEXUS)


def test_older_nexus_marks_its_fields_and_links_to_them(path):
    with h5py.File(path, "w") as file:
        group = nxdata(file)
        del group.attrs["signal"], group.attrs["axes"]
        group["data"].attrs.update(signal=1, axes="angles:energies")
        file.move("entry/data/data", "detector")
        group["data"] = h5py.SoftLink("/detector")
    assert_is(read(path), NEXUS)


@pytest.mark.parametrize("route", ["link", "soft link", "virtual", "raw"])
def test_hdf5_never_reads_another_file(route, path):
    other = path.with_name("other.h5")
    with h5py.File(other, "w") as file:
        file["data"] = CUT.T
    with h5py.File(path, "w") as file:
        group = nxdata(file)
        del group["data"]
        if route == "link":
            group["data"] = h5py.ExternalLink(other, "data")
        elif route == "soft link":
            file["door"], group["data"] = h5py.ExternalLink(other, "/"), h5py.SoftLink("/door/data")
        elif route == "virtual":
            layout = h5py.VirtualLayout(CUT.T.shape, float)
            layout[:] = h5py.VirtualSource(other, "data", CUT.T.shape)
            group.create_virtual_dataset("data", layout)
        else:
            group.create_dataset("data", CUT.T.shape, "u1", external=[(str(other), 0, CUT.size)])
    with pytest.raises(Unreadable, match="lies in another file"):
        read(path)


def test_plain_arrays_find_their_axes_by_length_or_by_name(path):
    with h5py.File(path, "w") as file:
        file["scan/counts"], file["scan/e"], file["scan/a"] = CUT, ENERGY, ANGLE
    assert_is(read(path), ("e", "a"))
    assert_is(read(path, saved(np.savez, n=EDC, e=ENERGY)), ("e", "n"), EDC)
    with pytest.raises(Unreadable, match="which axis"):
        read(path, saved(np.savez, e=ENERGY[:3], a=ANGLE, counts=CUT[:3]))
    assert read(path, axes=["e", "a"]).rows.tolist() == ENERGY[:3].tolist()


def test_npy(path):
    pair = np.column_stack([ENERGY, EDC])
    for stored in pair, pair.T.astype(">f4"):
        assert_is(read(path, saved(np.save, stored), axes=["E", "N"]), ("E", "N"), EDC)
    records = np.rec.fromarrays([ENERGY, EDC], names="E,N")
    assert_is(read(path, saved(np.save, records)), ("E", "N"), EDC)
    with pytest.raises(Unreadable, match="no values for its axes"):
        read(path, saved(np.save, CUT))
    with pytest.raises(Unreadable, match="pickled"):
        read(path, saved(np.save, np.array([{}, {}])))
    with pytest.raises(Unreadable, match="no arrays of plain numbers"):
        read(path, saved(np.savez, a=np.array([{}, {}])))


@pytest.mark.parametrize("order", "<>")
def test_igor(order, path):
    cut, edc = igor_wave("cut", CUT, SCALES, order), igor_wave("edc", EDC, SCALES[:1], order)
    assert_is(read(path, cut), IGOR)
    assert_is(read(path, igor_experiment(cut, order=order)), IGOR)
    with pytest.raises(Unreadable, match='2 waves: "cut", "edc"'):
        read(path, igor_experiment(cut, edc, order=order))
    assert_is(read(path, parts=["edc"]), (IGOR[0], "edc"), EDC)


def test_a_wave_that_is_cut_short_gets_one_short_message(path, caplog):
    with pytest.raises(Unreadable, match="begins like an Igor file"):
        read(path, igor_wave("cut", CUT, SCALES)[:420])
    with pytest.raises(Unreadable, match="cut short or damaged"):
        read(path, igor_wave("cut", CUT, SCALES)[:200])
    assert not caplog.records


def test_a_fits_image(path):
    image = fits.PrimaryHDU(CUT.T[None].astype("u2"))
    image.header.update(CTYPE1="Energy", CUNIT1="eV", CRPIX1=3, CRVAL1=16.8, CDELT1=0.1)
    image.header.update(CTYPE2="Angle", CUNIT2="deg", CRPIX2=1, CRVAL2=-2, CDELT2=2)
    image.writeto(path)
    assert_is(read(path), ("Energy (eV)", "Angle (deg)"))


def test_a_fits_table(path):
    tilt = fits.Column("Tilt", "D", unit="deg", array=[5.0, 6.0])
    spectra = fits.Column("Spectra", "15J", dim="(3,5)", array=np.array([2 * CUT, CUT]))
    table = fits.BinTableHDU.from_columns([tilt, spectra])
    table.header.update(TDESC2="(pixel,eV)", TRVAL2="(-2,16.6)", TDELT2="(2,0.1)")
    table.writeto(path)
    assert_is(read(path, slices={"Tilt": 6}), ("eV", "pixel"))


def test_a_workbook(path):
    book = Workbook()
    book.active.append(["Notes on 2 samples"])
    rows = [["A title"], [], ["E (eV) / Angle", *ANGLE], *np.column_stack([ENERGY, CUT]).tolist()]
    for row in rows:
        (book["cut"] if "cut" in book else book.create_sheet("cut")).append(row)
    book.save(path)
    assert_is(read(path), ("E (eV)", "Angle"))
    book.copy_worksheet(book["cut"]).title = "again"
    book.save(path)
    with pytest.raises(Unreadable, match='2 sheets with data: "cut", "again"'):
        read(path)
    assert_is(read(path, parts=["again"]), ("E (eV)", "Angle"))


@pytest.mark.parametrize("kind", ["hdf5", "npy", "npz", "ibw", "pxt", "fits"])
def test_a_file_that_claims_too_many_cells_is_refused_unread(kind, path):
    shape = 50_000, 50_000
    claim = {"descr": "<f8", "fortran_order": False, "shape": shape}
    header = saved(np.lib.format.write_array_header_1_0, claim)
    wave = bytearray(igor_wave("w", CUT, SCALES))
    struct.pack_into("<2i", wave, 132, *shape)
    if kind == "hdf5":
        with h5py.File(path, "w") as file:
            file.create_dataset("data", shape, float, chunks=True)
    elif kind == "npz":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("a.npy", header)
    elif kind == "fits":
        image = fits.PrimaryHDU(CUT).header
        image.update(NAXIS1=shape[0], NAXIS2=shape[1])
        path.write_text(image.tostring())
    else:
        path.write_bytes({"npy": header, "ibw": wave, "pxt": igor_experiment(wave)}[kind])
    with pytest.raises(Unreadable, match="50,000 × 50,000 cells are past the limit"):
        read(path)


def test_a_missing_library_and_a_damaged_file_each_get_a_message(path, monkeypatch):
    with pytest.raises(Unreadable, match="begins like an HDF5 file, but cannot be read"):
        read(path, b"\x89HDF\r\n\x1a\n" + bytes(50))
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(Unreadable, match=r"needs h5py.*scipro-agent\[formats\]"):
        read(path)
