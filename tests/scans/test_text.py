import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scans.scan_forms import small_room

from cross3dvg import InputError
from cross3dvg.scans.reading import read_scan

POINTS, COLORS, _ = small_room(6)
ROWS = [[*map(str, point), *map(str, color)] for point, color in zip(POINTS.tolist(), COLORS.tolist(), strict=True)]


def read_text(folder, text, name="room.csv", encoding="utf-8"):
    (folder / name).write_bytes(text.encode(encoding))
    return read_scan(folder / name)


def assert_is_room(scan):
    np.testing.assert_array_equal(scan.points, POINTS)
    np.testing.assert_array_equal(scan.colors, COLORS)


@given(
    delimiter=st.sampled_from([",", ", ", ";", "\t", " ", "   ", "|"]),
    decimal_comma=st.booleans(),
    header=st.sampled_from([None, "x y z r g b", "//X Y Z R G B", "X(m) Y(m) Z(m) Red Green Blue", "a b c d e f"]),
    title=st.sampled_from([None, "Living room", "# saved 2024 10 12", "Scan 3 of 12 on floor 2"]),
    count_line=st.booleans(),
    quoted=st.booleans(),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    empty_rows=st.lists(st.integers(0, len(ROWS)), max_size=3),
    last_line_end=st.booleans(),
)
def test_any_dialect(
    tmp_path_factory,
    delimiter,
    decimal_comma,
    header,
    title,
    count_line,
    quoted,
    line_end,
    encoding,
    empty_rows,
    last_line_end,
):
    rows = ROWS
    if decimal_comma and (quoted or "," not in delimiter):
        rows = [[cell.replace(".", ",") for cell in row] for row in rows]
    lines = [delimiter.join(f'"{cell}"' if quoted else cell for cell in row) for row in rows]
    for place in empty_rows:
        lines.insert(place, delimiter * 5)
    above = [title, header and header.replace(" ", delimiter), count_line and str(len(ROWS))]
    text = line_end.join([*filter(None, above), *lines]) + line_end * last_line_end
    assert_is_room(read_text(tmp_path_factory.mktemp("text"), text, encoding=encoding))


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("name,B,G,R,z,y,x,remark\n", "P{i},{5},{4},{3},{2},{1},{0},by the door\n"),
        (",x,y,z,r,g,b\n", "{i},{0},{1},{2},{3},{4},{5}\n"),
        (",0,1,2,3,4,5\n", "{i},{0},{1},{2},{3},{4},{5}\n"),
        (",0,1,2,3,4,5\n", "{gappy},{0},{1},{2},{3},{4},{5}\n"),
        (", 0, 1, 2, 3, 4, 5\n", "{gappy}, {0}, {1}, {2}, {3}, {4}, {5}\n"),
        (",0.0,1.0,2.0,3.0,4.0,5.0\n", "{gappy},{0},{1},{2},{3},{4},{5}\n"),
        (",Unnamed: 0,0,1,2,3,4,5\n", "{i},{gappy},{0},{1},{2},{3},{4},{5}\n"),
        ("", "{shuffled} {0} {1} {2} {3} {4} {5}\n"),
        ("", "{gappy}.000e+00 {0} {1} {2} {3} {4} {5}\n"),
        ("", "1700000000.{i:03d} {0} {1} {2} {3} {4} {5}\n"),
        ('"x" "y" "z" "r" "g" "b"\n', '"{shuffled}" {0} {1} {2} {3} {4} {5}\n'),
        ("0,1,2,3,4,5\n", "{0},{1},{2},{3},{4},{5}\n"),
        ('"x" "y" "z" "r" "g" "b"\n', '"{i}" {0} {1} {2} {3} {4} {5}\n'),
        ("Point number X Y Z R G B\n", "{i} {0} {1} {2} {3} {4} {5}\n"),
        ("", "P{i} {0} {1} {2} {3} {4} {5}\n"),
        ("", "{0} {1} {2} 0.{i} {3} {4} {5}\n"),
        ("", "{0} {1} {2} {3} {4} {5} 255\n"),
        ("", "{0} {1} {2} 0.6 0.0 -0.8 {3} {4} {5}\n"),
        ("# X (m) Y (m) Z (m) intensity R G B\n", "{0} {1} {2} 7 {3} {4} {5}\n"),
    ],
)
def test_other_columns(tmp_path, header, row):
    lines = (row.format(*cells, i=i, gappy=i + (i > 9), shuffled=i * 17 % 37) for i, cells in enumerate(ROWS))
    assert_is_room(read_text(tmp_path, header + "".join(lines)))


def test_whole_millimetres_are_not_row_numbers(tmp_path):
    table = np.column_stack([np.random.default_rng(0).integers(0, 5000, (36, 3)), COLORS])
    scan = read_text(tmp_path, "".join(" ".join(map(str, row)) + "\n" for row in table))
    np.testing.assert_array_equal(scan.points, table[:, :3])


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("# timestamp tx ty tz qx qy qz qw\n", "1311868163.{i:02d} {0} {1} {2} 0.6453 -0.5498 0.3363 -0.4101\n"),
        ("", "0.{i:02d} {0} {1} {2} 0 0 0.6 0.8\n"),
        ("t,x,y,z,qx,qy,qz,qw\n", "{i},{0},{1},{2},0,0,0,1\n"),
        ("", "0.6 0.8 0 {0} -0.8 0.6 0 {1} 0 0 1 {2}\n"),
    ],
)
def test_a_trajectory_is_not_a_room(tmp_path, header, row):
    with pytest.raises(InputError, match="a camera's path"):
        read_text(tmp_path, header + "".join(row.format(*cells, i=i) for i, cells in enumerate(ROWS)))


@pytest.mark.parametrize(
    "rows", ['"-1,399.75","2,000",3\n4,5,6.5\n', "-1.399,75;2.000;3\n4;5;6,5\n", "−1\xa0399,75;2 000;3\n4;5;6,5\n"]
)
def test_grouped_thousands(tmp_path, rows):
    assert read_text(tmp_path, rows).points.tolist() == [[-1399.75, 2000, 3], [4, 5, 6.5]]


def test_pts_of_several_stations(tmp_path):
    lines = [" ".join([*row[:3], "12", *row[3:]]) for row in ROWS]
    text = "\n".join(["10", *lines[:10], "26", *lines[10:], ""])
    assert_is_room(read_text(tmp_path, text, "room.pts"))
    with pytest.raises(InputError, match="promises 37 points, but the file holds 36"):
        read_text(tmp_path, text.replace("\n26\n", "\n27\n"), "room.pts")


def test_empty_cells_are_missing_points_and_a_unit_is_read(tmp_path):
    scan = read_text(tmp_path, "x [mm],y [mm],z [mm]\n,5,6\n1,2,3\n7,#N/A,9\n4,5,\n7,8,9\n")
    assert scan.points.tolist() == [[1, 2, 3], [7, 8, 9]]
    assert scan.notes == ("dropped 3 of 5 points without finite coordinates",)
    assert (scan.usual_unit, scan.unit_is_declared) == ("mm", True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1 2 3\n4 5 6\n7 8", "line 3 has 2 of 3 values"),
        ("x,y,z,intensity\n1,2,3,9\n4,5,6", "truncated: line 3"),
        ("1 2 3\n4 5 6\n7 eight 9\n", "line 3: 'eight' is not a plain number"),
        ("x,y,z\n#VALUE!,2,3\n4,5,6\n7,8,9\n", "line 2: '#VALUE!' is not a plain number"),
        ("1.5 two 3.5\n4 5 6\n7 8 9\n", "line 1: 'two' is not a plain number"),
        ("x,y,z\n1,5,2,5,3,5\n", "semicolons"),
        ("1.5;2.5;3.5\n1,234;2.5;3.5\n", "'1,234' is not a plain number"),
        ("Dear reader,\nthis is a letter.\n", "found no rows"),
        ("x,y\n1,2\n3,4\n", "found no rows"),
        (",0,1,2\n0,1.5,2.5,\n1,3.5,4.5,\n", "found no rows"),
        ("x,y,z\n", "found no rows"),
        ("id,scan,text,kind,a,b\n" + "1,s,the chair,nr3d,4,5\n" * 3, "found no rows"),
    ],
)
def test_faults_are_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read_text(tmp_path, text)
