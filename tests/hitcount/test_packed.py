import numpy as np
import pytest

from hitcount.packed import PackedIntArray


@pytest.mark.parametrize(
    ("limit", "width"), [(200, 1), (257, 2), (70_000, 3), (2**24 + 1, 4), (2**31 - 1, 4)]
)
def test_packed_array_any_width_round_trips_at_any_position(limit, width):
    random_values = np.random.default_rng(0).integers(limit, size=99)
    values = np.append(random_values, limit - 1).astype(np.int32)
    padding = np.zeros(PackedIntArray.PADDING, np.uint8)
    data = np.append(PackedIntArray.pack_values(values, limit), padding)
    packed = PackedIntArray(data, limit)
    assert (len(packed), len(data)) == (100, 100 * width + PackedIntArray.PADDING)
    assert list(packed[:]) == list(values)
    assert list(packed[np.array([99, 0, 41])]) == [limit - 1, values[0], values[41]]
