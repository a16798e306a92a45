"""Files as NumPy, h5py and tifffile write them, and as beamlines arrange them."""

from pathlib import Path

import h5py
import numpy as np
import tifffile
from driver import DriverError, DriverTestCase

STACK = np.random.default_rng(1).integers(0, 120, (6, 37, 45)).astype("u2")
TYPES = ["u1", "i1", "<u2", ">u2", ">i2", "<u4", ">i4", "<i8", ">u8", "<f4", ">f4", ">f8"]


def make_edf_block(image, data_type, newline="\n", **extra):
    order = "HighByteFirst" if image.dtype.byteorder == ">" else "LowByteFirst"
    keys = {
        "ByteOrder": order,
        "DataType": data_type,
        "Dim_1": image.shape[1],
        "DIM_2": image.shape[0],
        "Size": image.nbytes,
    }
    text = "{" + newline + "".join(f"{key} = {value} ;{newline}" for key, value in {**keys, **extra}.items())
    end = "}" + newline
    return (text + " " * (-len(text + end) % 512) + end).encode() + image.tobytes()


class ReaderTest(DriverTestCase):
    def read_frames(self, location):
        self.frames = self.driver("read", location=str(location), to=str(self.directory / "pixels"))["frames"]
        return np.fromfile(self.directory / "pixels", "f4").reshape(-1, *self.frames[0]["shape"])

    def get_column(self, name):
        return [frame[name] for frame in self.frames]

    def assert_frames(self, location, expected):
        np.testing.assert_array_equal(self.read_frames(location), expected, err_msg=str(location))

    def assert_rejected(self, location, pattern):
        with self.assertRaisesRegex(DriverError, pattern):
            self.read_frames(location)

    def write_hdf5(self, name="file.h5", **datasets):
        with h5py.File(self.directory / name, "w") as file:
            for path, value in datasets.items():
                file[path.replace("__", "/")] = value
        return self.directory / name

    def test_every_type_in_every_format(self):
        for dtype in TYPES:
            stack = (STACK.astype("i4") - (0 if "u" in dtype else 60)).astype(dtype)
            np.save(self.directory / "c.npy", stack)
            np.save(self.directory / "fortran.npy", np.asfortranarray(stack))
            tifffile.imwrite(self.directory / "t.TIF", stack, byteorder=">" if ">" in dtype else "<")
            for path in ("c.npy", "fortran.npy", "t.TIF", self.write_hdf5(images=stack)):
                self.assert_frames(self.directory / path, stack)

    def test_float16_is_read_from_hdf5_only(self):
        stack = STACK.astype("f2")
        self.assert_frames(self.write_hdf5(images=stack), stack)
        np.save(self.directory / "half.npy", stack)
        tifffile.imwrite(self.directory / "half.tif", stack)
        for name in ("half.npy", "half.tif"):
            self.assert_rejected(self.directory / name, "use integers of 8 to 64 bits, float32 or float64")

    def test_tiff_layouts(self):
        path = self.directory / "t.tif"
        for options in [
            {"rowsperstrip": 5},
            {"tile": (16, 32)},
            {"bigtiff": True},
            {"compression": "zlib", "predictor": True},
            {"imagej": True, "byteorder": ">"},
            {"imagej": True, "truncate": True, "byteorder": ">"},
        ]:
            tifffile.imwrite(path, STACK, **options)
            self.assert_frames(path, STACK)
        tifffile.imwrite(path, STACK[:3], photometric="rgb", planarconfig="separate")
        self.assert_frames(path, STACK[:3])
        with tifffile.TiffWriter(path) as writer:
            writer.write(STACK[0])
            writer.write(STACK[0, ::4, ::4], subfiletype=1)
        self.assert_frames(path, STACK[:1])

    def test_masks_of_booleans(self):
        mask = STACK[0] > 60
        np.save(self.directory / "m.npy", mask)
        tifffile.imwrite(self.directory / "m.tif", mask)
        for path in ("m.npy", "m.tif", self.write_hdf5(mask=mask)):
            self.assert_frames(self.directory / path, mask[None])

    def test_edf(self):
        path = self.directory / "e.edf"
        for dtype, name in [
            ("<u2", "UnsignedShort"),
            (">i4", "SignedLong"),
            (">f4", "FloatValue"),
            ("<f8", "DoubleValue"),
        ]:
            for newline in ("\n", "\r\n"):
                blocks = (
                    make_edf_block(image, name, newline, exposure_time=0.5, note="x" * 2000)
                    for image in STACK.astype(dtype)
                )
                path.write_bytes(b"".join(blocks))
                self.assert_frames(path, STACK)
        self.assertEqual(self.get_column("exposure"), [0.5] * 6)
        self.assert_frames(f"fabio://{path}?slice=2", STACK[2:3])

    def test_numbered_files_are_read_in_natural_order(self):
        (self.directory / "f").mkdir()
        for number, image in zip([8, 9, 10, 11, 100, 101], STACK, strict=True):
            tifffile.imwrite(self.directory / f"f/flat_{number}.tif", image)
        (self.directory / "f/notes.txt").write_text("not an image")
        (self.directory / "f/._flat_8.tif").write_text("left by macOS")
        self.assert_frames(self.directory / "f", STACK)
        self.assert_frames(self.directory / "f/*.tif?slice=1:", STACK[1:])
        self.assert_frames(self.directory / "f/flat_1?.tif", STACK[2:4])
        self.assert_rejected(self.directory / "f/dark_*.tif", "no file matches")

    def test_urls_and_slices(self):
        path = self.write_hdf5(a__b=STACK, other=STACK + 1, grid=STACK.reshape(2, 3, 37, 45))
        for url in (
            f"{path}::/a/b",
            f"{path}::a/b",
            f"{path}?/a/b",
            f"silx://{path}?path=/a/b",
            f"{path}::/a",
            f"{path}::/grid",
        ):
            self.assert_frames(url, STACK)
        for text, expected in {
            "1:4": STACK[1:4],
            "-1": STACK[-1:],
            "::2,:,:": STACK[::2],
            "-2:,...": STACK[-2:],
        }.items():
            self.assert_frames(f"silx://{path}?path=/a/b&slice={text}", expected)
        self.assert_rejected(f"{path}::/a/b&slice=6", "selects no frame; the scan has 6")
        self.assert_rejected(f"{path}::/a/b&slice=0,0:5", "whole frames")

    def test_chunks_links_and_virtual_datasets(self):
        with h5py.File(self.directory / "source.h5", "w") as file:
            file.create_dataset("d", data=STACK, chunks=(4, 5, 45), compression="gzip", shuffle=True)
        layout = h5py.VirtualLayout(STACK.shape, "u2")
        layout[:] = h5py.VirtualSource("source.h5", "d", STACK.shape)
        path = self.write_hdf5(link=h5py.ExternalLink("source.h5", "/d"), loop=h5py.SoftLink("/"))
        with h5py.File(path, "a") as file:
            file.create_virtual_dataset("virtual", layout)
        self.assert_frames(f"{path}::/link", STACK)
        self.assert_frames(f"{path}::/virtual", STACK)
        (self.directory / "source.h5").unlink()
        self.assert_rejected(f"{path}::/virtual", "source.h5, which is missing")
        self.assert_rejected(f"{path}::/link", "Broken links: /link -> source.h5")

    def test_newer_file_format_is_named(self):
        # Written by HDF5 2.2 with libver="latest" and gzip.
        source = Path(__file__).resolve().parent / "data/hdf5_2_compressed.h5"
        linking_file = self.write_hdf5(data=h5py.ExternalLink(str(source), "/data"))
        for location in (source, f"{source}::/data", linking_file):
            with self.subTest(location=location):
                try:
                    self.assert_frames(location, np.arange(24).reshape(2, 3, 4))  # if built with HDF5 2
                except DriverError as error:
                    self.assertRegex(str(error), r"/data is in a newer file format than HDF5 1\.\d+ reads")

    def test_virtual_dataset_with_a_missing_source_is_rejected(self):
        def write_virtual(name, source):
            layout = h5py.VirtualLayout(STACK.shape, "u2")
            layout[:] = h5py.VirtualSource(source.replace("%", "%%"), "d", STACK.shape)
            with h5py.File(self.directory / name, "w") as file:
                file.create_virtual_dataset("d", layout)
            return self.directory / name

        source = self.write_hdf5("100%.h5", d=STACK)
        inner, outer = write_virtual("inner.h5", source.name), write_virtual("outer.h5", "inner.h5")
        self.assert_frames(outer, STACK)
        self.assert_frames(write_virtual("moved.h5", "/no/longer/here/inner.h5"), STACK)
        for damage_source in (
            lambda: self.write_hdf5(source.name, other=STACK),
            lambda: source.write_bytes(b"cut"),
            source.unlink,
        ):
            damage_source()
            for path in (inner, outer):
                self.assert_rejected(path, "/d takes its values from 100%.h5.*, which is missing")
        self.assert_rejected(write_virtual("loop.h5", "."), "nested too deep")

    def test_large_compressed_frames_are_prefetched_in_order(self):
        stack = np.random.default_rng(2).integers(0, 200, (9, 300, 500))
        for dtype, shuffle in [("u1", True), ("<u2", False), ("<u2", True), (">u2", True), ("f4", True), ("i8", True)]:
            with h5py.File(self.directory / "file.h5", "w") as file:
                data = file.create_dataset(
                    "d", stack.shape, dtype, chunks=(1, 300, 500), compression=1, shuffle=shuffle, fillvalue=7
                )
                data[:7] = stack[:7]
                data.id.write_direct_chunk((7, 0, 0), stack[7].astype(dtype).tobytes(), filter_mask=3)
            self.assert_frames(self.directory / "file.h5", [*stack[:8], np.full((300, 500), 7)])
        for name, frames in {"a_1.tif": stack[:5], "a_2.tif": stack[5:]}.items():
            tifffile.imwrite(self.directory / name, frames.astype("u2"), compression="zlib", photometric="minisblack")
        self.assert_frames(self.directory / "a_*.tif", stack)

    def test_nxtomo(self):
        detector = "entry0000__instrument__detector__"
        path = self.write_hdf5(
            **{
                detector + "data": STACK,
                detector + "image_key": [2, 1, 0, 0, 0, 3],
                detector + "image_key_control": [2, 1, 0, 0, -1, 3],
                detector + "pixel_mask": STACK[0],
            },
            entry0000__data__data=h5py.SoftLink("/entry0000/instrument/detector/data"),
            entry0000__sample__rotation_angle=np.radians([0, 0, 0, 90, 0, 0]),
        )
        with h5py.File(path, "a") as file:
            file["entry0000/sample/rotation_angle"].attrs["units"] = "rad"
        self.assert_frames(path, STACK)
        self.assertEqual(self.get_column("kind"), ["dark", "flat", "sample", "sample", "skip", "skip"])
        self.assertAlmostEqual(self.get_column("angle")[3], 90)

    def test_sibling_stacks(self):
        exchange = self.write_hdf5(
            "dx.h5", exchange__data=STACK[3:], exchange__data_dark=STACK[0], exchange__data_white=STACK[1:3]
        )
        for path in (exchange, self.write_hdf5(img_tomo=STACK[3:], img_dark=STACK[:1], img_bkg=STACK[1:3])):
            self.assert_frames(path, STACK)
            self.assertEqual(self.get_column("kind"), ["dark", "flat", "flat", "sample", "sample", "sample"])
        self.assert_frames(self.write_hdf5(entry__flats__900=STACK[0], entry__flats__1000=STACK[1]), STACK[:2])
        self.assertEqual(self.get_column("number"), [900, 1000])

    def test_kept_raw_frames_have_the_invalid_pixels_that_the_protocol_marked(self):
        self.begin_series((2, 3), {"keep_raw": True})
        self.driver("frames", first=254, count=2, maximum_is_invalid=True)
        self.driver("frames", first=511, count=1)
        self.driver.finish_series()
        np.testing.assert_array_equal(self.read_frames(self.list_series_files()[0])[:, 0, 0], [254, np.nan, 255])

    def test_errors_describe_the_file_contents(self):
        listing = r"contains /a \(6 x 37 x 45\), /b \(6 x 37 x 45\)"
        path = self.write_hdf5(a=STACK, b=STACK, c=[1, 2])
        for location in (path, f"{path}::/absent", f"{path}::/c"):
            self.assert_rejected(location, listing)
        with h5py.File(path, "w") as file:
            file.create_dataset("d", STACK.shape, "u2", compression=32123, allow_unknown_filter=True)
        self.assert_rejected(path, "filter 32123")
        self.assert_rejected(self.directory / "absent.tif", "absent.tif: there is no such file")
        (self.directory / "text.tif").write_text("no image")
        self.assert_rejected(self.directory / "text.tif", "not an HDF5, TIFF, EDF or npy file")
        tifffile.imwrite(self.directory / "colour.tif", np.zeros((4, 5, 3), "u1"))
        self.assert_rejected(self.directory / "colour.tif", "3 colours")
        for option in ("truncate", "volumetric"):
            tifffile.imwrite(self.directory / "page.tif", STACK, **{option: True})
            self.assert_rejected(self.directory / "page.tif", "one page contains the whole stack")
        np.save(self.directory / "objects.npy", np.array([[None]]))
        self.assert_rejected(self.directory / "objects.npy", "not a supported numeric type")

    def test_truncated_files_are_rejected(self):
        np.save(self.directory / "a.npy", STACK)
        tifffile.imwrite(self.directory / "a.tif", STACK)
        (self.directory / "a.edf").write_bytes(b"".join(make_edf_block(image, "UnsignedShort") for image in STACK))
        for path in (
            self.directory / "a.npy",
            self.directory / "a.tif",
            self.directory / "a.edf",
            self.write_hdf5(a=STACK),
        ):
            path.write_bytes(path.read_bytes()[:-4000])
            self.assert_rejected(path, path.name)
