import numpy as np

from hitcount.arrays import RaggedArray


def test_from_row_ids_unsorted_ids_keep_input_order_within_rows():
    grouped = RaggedArray.from_row_ids(np.array([2, 0, 2, 2]), np.array([9, 8, 7, 6]), 4)
    assert grouped.to_tuples() == [(8,), (), (9, 7, 6), ()]


def test_get_column_short_rows_give_default():
    rows = RaggedArray.from_rows([[1, 2, 3], [], [4, 5], [6]])
    assert list(rows.get_column(1, -1)) == [2, -1, 5, -1]
    assert list(rows.get_column(-2, -1)) == [2, -1, 4, -1]


def test_from_ranges_gives_one_row_per_range():
    rows = RaggedArray.from_ranges(np.array([5, 9, 2]), np.array([2, 0, 3]))
    assert rows.to_tuples() == [(5, 6), (), (2, 3, 4)]
