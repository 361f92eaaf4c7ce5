import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from hypothesis import given
from hypothesis import strategies as st

from hitcount.tokenizer.string_store import StringInterner, get_utf8_buffers, search_sorted_strings

# Strings that differ only at the boundaries of a key's two words, or only in length.
STRINGS = st.builds(
    str.__add__,
    st.sampled_from(["a" * length for length in (0, 7, 8, 14, 15, 16, 40)]),
    st.text("a\0é", max_size=2),
)


@given(st.lists(st.lists(STRINGS, max_size=30), min_size=1, max_size=4))
def test_interner_any_batches_get_ids_in_order_of_first_appearance(batches):
    interner, ids_by_string = StringInterner(), {}
    for batch in batches:
        expected = [ids_by_string.setdefault(string, len(ids_by_string)) for string in batch]
        assert list(interner.add(*get_utf8_buffers(pa.array(batch, pa.string())))) == expected
    assert interner.get_strings().to_pylist() == list(ids_by_string)


def test_interner_resized_table_keeps_ids():
    strings = pa.array([f"w{index % 150_000}" for index in range(300_000)])
    actual = StringInterner().add(*get_utf8_buffers(strings))
    assert np.array_equal(actual, np.arange(300_000) % 150_000)


@given(st.lists(STRINGS, unique=True), st.lists(STRINGS))
def test_search_sorted_strings_any_query_gives_index_or_minus_one(strings, queries):
    string_array, query_array = pa.array(strings, pa.string()), pa.array(queries, pa.string())
    sort_order = pc.sort_indices(string_array).to_numpy()
    actual = search_sorted_strings(
        get_utf8_buffers(string_array), sort_order, get_utf8_buffers(query_array)
    )
    assert list(actual) == [strings.index(query) if query in strings else -1 for query in queries]
