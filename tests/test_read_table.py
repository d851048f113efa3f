import pytest

from stream.core.errors import FacestreamError
from stream.core.spreadsheet import read_table


def read(tmp_path, content):
    path = tmp_path / "boxes.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return [(row.line, row["file"], row.number("x")) for row in read_table(path, ["file", "x"])]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("file,x\né,1.5", [(2, "é", 1.5)]),
        ("\ufeffFile ; X \r\na,b;1,5\r\n", [(2, "a,b", 1.5)]),
        ("x\tnote\tfile\r1.5\t\ta\r", [(2, "a", 1.5)]),
        ("Boxes, 2024\n\nfile,x,,\n,,,\na,-2,,\n", [(5, "a", -2)]),
        ("sep=;\nfile;x\na;1 234,5\n", [(3, "a", 1234.5)]),
        ('file, x\n"a\nb", "1,234.5"\nc,2\n', [(2, "a\nb", 1234.5), (4, "c", 2)]),
        ("file,x\na,1\nfile,x\nb,1.234\n", [(2, "a", 1), (4, "b", 1.234)]),
        ("file;x\na;1,234\nb;0,5\n", [(2, "a", 1.234), (3, "b", 0.5)]),
        ("file;x\na;1.234\nb;0,5\n", [(2, "a", 1234), (3, "b", 0.5)]),
        ('file,x\na,1.234\nb,"0,5"\n', [(2, "a", 1234), (3, "b", 0.5)]),
        ("file,x\n", []),
    ],
)
def test_reads_what_spreadsheets_save(tmp_path, content, expected):
    assert read(tmp_path, content) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no column file, x"),
        ("file,y\na,1\n", "no column x"),
        ("file,x,X\na,1,2\n", "two columns named x"),
        ("file,x\na,nan\n", "line 2: x is 'nan'"),
        ("file,x\na\n", "line 2: x is ''"),
        ("file,x\na,1,5\n", "line 2: 3 cells under 2 columns"),
        ("file;x\na;1,234\n", "line 2: .* may be 1.234 or 1234"),
        ("file,x\né,1".encode("cp1252"), "not UTF-8"),
        ("file,x\na,1".encode("utf-16"), "not UTF-8"),
    ],
)
def test_says_what_is_wrong(tmp_path, content, message):
    with pytest.raises(FacestreamError, match=rf"boxes\.csv.*{message}"):
        read(tmp_path, content)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(FacestreamError, match=r"absent\.csv: No such file"):
        read_table(tmp_path / "absent.csv", ["file"])
