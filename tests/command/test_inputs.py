"""Files as NumPy, editors and spreadsheets save them reach the model as the same values."""

import numpy as np
import pytest

VALUES = np.array([[[1, -2, 3], [40, 5, 6]]])


@pytest.mark.parametrize("dtype", ["<f4", ">f4", "<f8", ">f8", "f2", "<i8", ">i2", "i1"])
@pytest.mark.parametrize("order", "CF")
def test_npy_of_any_type_and_order(echo, tmp_path, dtype, order):
    np.save(tmp_path / "x.npy", VALUES.astype(dtype, order=order))
    for model, stored in (("floats", "f4"), ("integers", "i4")):
        result = echo(model, "x.npy")
        assert result.dtype == stored
        assert result.tolist() == VALUES.tolist()


def test_npy_version_2_without_a_batch_and_raw_bytes(echo, tmp_path):
    with (tmp_path / "x.npy").open("wb") as file:
        np.lib.format.write_array(file, VALUES[0], version=(2, 0))
    VALUES.astype("f4").tofile(tmp_path / "x.bin")
    assert echo("floats", "x.npy").tolist() == echo("floats", "x.bin").tolist() == VALUES.tolist()


def test_a_quantized_input_takes_stored_values_or_reals_and_does_not_guess(echo, refusal, tmp_path):
    for name, values in {
        "stored": VALUES.astype("i1"),
        "real": VALUES / 1,
        "either": VALUES,
        "big": VALUES * 3,
    }.items():
        np.save(tmp_path / name, values)
    assert echo("quantized", "stored.npy").tolist() == VALUES.tolist()
    assert echo("quantized", "real.npy").tolist() == (VALUES * 2 + 10).tolist()
    assert echo("quantized", "big.npy").tolist() == (VALUES * 3).tolist()
    assert "--values stored or --values real" in refusal("quantized", "either.npy")
    assert echo("quantized", "either.npy", "--values", "real").tolist() == (VALUES * 2 + 10).tolist()


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (VALUES.transpose(0, 2, 1), "is Signed32[1,2,3], but the file has the shape [1,3,2]"),
        (VALUES + 0.5, "the value 1.5 at index 0"),
        (VALUES << 30, "the value 3221225472 at index 2"),
        (VALUES.astype("c8"), "'<c8'"),
        (VALUES.astype("O"), "'|O'"),
    ],
)
def test_an_array_that_does_not_fit(refusal, tmp_path, values, cause):
    np.save(tmp_path / "x.npy", values)
    assert cause in refusal("integers", "x.npy")


@pytest.mark.parametrize(
    "text",
    [
        "1 -2 3 40 5 6",
        "\ufeff1,-2,3\r\n40,5,6\r\n\r\n",
        "1;-2;3\r40;5;6",
        "sep=;\r\n1;-2;3\r\n40;5;6",
        '"1"\t"-2"\t"+3"\n4e1\t5.0\t6.\n',
        "1\n-2\n3\n40\n5\n6",
        "[1 -2 3; 40 5 6]",
        "1,-2,3;40,5,6",
        "[[[1,-2,3], [40,5,6]]]",
        "[[ 1. -2.\n   3.]\n [40.  5.\n   6.]]",
        ",1,-2,3,\n,,,,\n,40,5,6,",
        "# from savetxt\n[[1, -2, 3],\n [40, 5, 6]]",
    ],
)
def test_numbers_as_text(echo, tmp_path, text):
    (tmp_path / "x.csv").write_bytes(text.encode())
    assert echo("floats", "x.csv").tolist() == VALUES.tolist()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("x.csv", b"1,2,3\na,b,c", "line 2: 'a' is not a number"),
        ("x.csv", b"1,5;2,5;3,5\n4,5;5,5;6,5", "write 1234.5"),
        ("x.txt", "1 2 3 4 5 6".encode("utf-16"), "not UTF-8"),
        ("x.csv", b"1,(2),3\n4,5,6", "line 1: (2) may be a spreadsheet's negative number"),
        ("x.csv", b"1,2,3\n4,#DIV/0!,6", "line 2: '#DIV/0!' is not a number"),
        ("x.csv", b"1,2\n3,4\n5,6", "a table of 3 rows by 2 columns"),
        ("x.txt", b"[[1, 2], [3, 4], [5, 6]]", "a table of 3 rows by 2 columns"),
        ("x.txt", b"1 2; 3 4; 5 6", "a table of 3 rows by 2 columns"),
        ("x.csv", b"1,2,3,4\n5,6", "rows of different lengths"),
        ("x.csv", b"1,,2,3\n4,5,,6", "line 1: a cell between two numbers is empty"),
        ("x.txt", b"", "empty"),
        ("x.bin", bytes(23), "23 bytes, and not 24"),
        ("x.npy", b"\x93NUMPY\x01\x00\x76", "truncated"),
    ],
)
def test_a_file_that_does_not_fit(refusal, tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    assert cause in refusal("floats", name)


@pytest.mark.parametrize(
    "text", ["1,5;2,5", "1,5\t2,5", "1,5 2,5", "1,5, 2,5", '"1,5","2,5"', "1,5\n2,5", "1;2\n-3,5", "1,234,567.5 8"]
)
def test_a_comma_that_may_be_within_a_number_is_ambiguous(refusal, tmp_path, text):
    (tmp_path / "x.csv").write_text(text)
    assert "ambiguous" in refusal("vector", "x.csv")


def test_rows_and_brackets_may_join_axes_but_not_swap_them(echo, refusal, tmp_path):
    values = np.arange(12)
    for shape in ((6, 2), (2, 6)):
        np.savetxt(tmp_path / "x.csv", values.reshape(shape), "%d", ",")
        assert echo("table", "x.csv").ravel().tolist() == values.tolist()
    (tmp_path / "x.txt").write_text(str(values.reshape(2, 3, 2)))
    assert echo("table", "x.txt").ravel().tolist() == values.tolist()
    (tmp_path / "x.txt").write_text(str(values.reshape(3, 2, 2)))
    assert "3 groups" in refusal("table", "x.txt")
