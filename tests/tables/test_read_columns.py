import numpy as np
import pytest
from numpy import nan

from sngp.tables import read_columns


@pytest.mark.parametrize(
    ("text", "names", "expected"),
    [
        (
            "a,b,y\n1,2,\n,4,\n,,\nbad,6,\n7,8,\n,,\nThe end\n",
            ["B", "a"],
            [[2, 1], [4, nan], [nan, nan], [6, nan], [8, 7]],
        ),
        ("a,b\nn/a,n/a\n1,\n3,4\n", ["a"], [[nan], [1], [3]]),
        ("name,a\nMars,1\nPluto,\n", ["a"], [[1], [nan]]),
        ('a\n1\n""\nbad\n4\n', ["a"], [[1], [nan], [nan], [4]]),
        ("a\n\n1\n\n3\n4\n\n", ["a"], [[nan], [1], [nan], [3], [4]]),
        ("a\r\r\n1\r\r\n3\r\r\n", ["a"], [[1], [3]]),
        ("name,a,b\n,-,-\nMars,1,2\n", ["a"], [[1]]),
        ("name,a,b\nPluto,-,-\nMars,1,2\n", ["a"], [[nan], [1]]),
        ("grade,a\nGood,1\nPoor,3\nAverage,2\n", ["a"], [[1], [3], [2]]),
        ("on\nTRUE\nFALSE\n", ["on"], [[1], [0]]),
        ("who,a\nAnn,unknown\nBo,2\n", ["a"], [[nan], [2]]),
        ("a\n1,5\n2,25\n3\n", ["a"], [[1.5], [2.25], [3]]),
        ("index,a\n0,5\n1,6\n", ["index"], [[0], [1]]),
        ("1 2\n3 4\n", ["x1"], [[2], [4]]),
        ("a\n1\n2\n", [], np.empty((2, 0))),
    ],
)
def test_rows_line_up_with_the_file(file, text, names, expected):
    np.testing.assert_array_equal(read_columns(file(text), names).X, np.array(expected, float), strict=True)


def test_only_the_named_columns_are_reported(file):
    assert read_columns(file("a,b\n1,2\nx,3\n4,y\n"), ["b"]).notes == [
        "Could not read 1 value, taken as missing: line 4, column 'b': 'y' is not a number"
    ]


def test_a_missing_column_is_named_even_if_another_case_is_there(file):
    with pytest.raises(ValueError, match="no column 't'"):
        read_columns(file("T,y\n1,2\n"), ["t", "T"])
