"""Intern and look up strings in kernels, on the bytes and offsets of Arrow arrays."""

import numpy as np
import pyarrow as pa

from hitcount.arrays import IntArray
from hitcount.hashing import mix_fibonacci
from hitcount.jit import compile_kernel, inline_kernel

type _Utf8Buffers = tuple[IntArray, IntArray]

_INT32_OFFSET_TYPE = pa.string()
# A key is two uint64s, `head` and `tail`: a string's first 15 bytes, then its length up to 16.
_KEY_BYTES = 15
_KEY_MASKS = (np.tri(17, 16, -1, np.uint8) * 255 * (np.arange(16) < _KEY_BYTES)).view("<u8")
_EMPTY_SLOT = -1
_RESERVE_BATCH_SIZE = 50_000  # strings; capacity is reserved as if all of them were new
_PROBE_BATCH_SIZE = 2048  # strings whose keys and slots fit in the CPU cache


class StringInterner:
    """Assigns ids to the distinct strings of a stream of batches.

    This is a build's hottest loop outside Java, and Arrow's dictionary encoding is slower. Nearly
    every token fits in a key of two machine words, so it is hashed and compared without a loop.
    """

    def __init__(self) -> None:
        self._count = 0
        self._slots = np.full(1, _EMPTY_SLOT, np.int32)  # a hash table of ids, probed linearly
        self._keys = np.empty((0, 2), np.uint64)  # by id
        self._offsets = np.zeros(1, np.int32)  # by id, into `_data`
        self._data = np.empty(0, np.uint8)

    def add(self, data: IntArray, offsets: IntArray) -> IntArray:
        """Return the id of each `data[offsets[i]:offsets[i + 1]]`, in order of first appearance."""
        padded = np.concatenate([data, np.zeros(16, np.uint8)])
        # Item i is the 8 bytes at offset i.
        uint64_view: IntArray = np.ndarray(len(data) + 9, "<u8", padded, strides=1)
        ids = np.empty(len(offsets) - 1, np.int32)
        for start in range(0, len(ids), _RESERVE_BATCH_SIZE):
            batch_offsets = offsets[start : start + _RESERVE_BATCH_SIZE + 1]
            self._reserve(len(batch_offsets), int(batch_offsets[-1] - batch_offsets[0]))
            state = self._slots, self._keys, self._offsets, self._data, self._count
            self._count = _intern_strings(padded, uint64_view, batch_offsets, *state, ids[start:])
        return ids

    def get_strings(self) -> pa.Array:
        """Return the distinct strings, by id."""
        return build_string_array(self._data, self._offsets[: self._count + 1])

    def _reserve(self, string_count: int, byte_count: int) -> None:
        """Grow the buffers to fit `string_count` more strings, of `byte_count` bytes in total."""
        capacity = self._count + string_count
        self._keys = _ensure_capacity(self._keys, capacity)
        self._offsets = _ensure_capacity(self._offsets, capacity + 1)
        self._data = _ensure_capacity(self._data, int(self._offsets[self._count]) + byte_count)
        if len(self._slots) < 2 * capacity:
            self._slots = np.full(2 << capacity.bit_length(), _EMPTY_SLOT, np.int32)
            _rebuild_slots(self._slots, self._keys[: self._count], self._data, self._offsets)


def get_utf8_buffers(strings: pa.Array) -> _Utf8Buffers:
    """Return read-only views in which string i is `data[offsets[i]:offsets[i + 1]]`."""
    _, offset_buffer, data_buffer = strings.buffers()
    offset_dtype = np.int32 if strings.type == _INT32_OFFSET_TYPE else np.int64
    all_offsets = np.frombuffer(offset_buffer, offset_dtype)
    offsets = all_offsets[strings.offset : strings.offset + len(strings) + 1]
    data = np.frombuffer(data_buffer, np.uint8)
    # numba would compile each kernel twice, for writable and for read-only arrays.
    data.flags.writeable = offsets.flags.writeable = False
    return data, offsets


def build_string_array(data: IntArray, offsets: IntArray) -> pa.Array:
    """Return an Arrow string array over the UTF-8 `data` and int32 `offsets`, without copying."""
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.string(), len(offsets) - 1, buffers)


@compile_kernel
def search_sorted_strings(
    strings: _Utf8Buffers, sort_order: IntArray, queries: _Utf8Buffers
) -> IntArray:
    """Return each query's index in `strings`, or -1, by binary search over `sort_order`.

    For the few words of a phrase, the call overhead of Arrow's search would exceed the work.
    """
    indices = np.full(len(queries[1]) - 1, -1, np.int32)
    for query_index in range(len(indices)):
        low, high = 0, len(sort_order)
        while low < high:
            middle = (low + high) // 2
            comparison = _compare_strings(strings, sort_order[middle], queries, query_index)
            if comparison == 0:
                indices[query_index] = sort_order[middle]
                break
            low, high = (middle + 1, high) if comparison < 0 else (low, middle)
    return indices


@inline_kernel
def _compare_strings(
    left: _Utf8Buffers, left_index: int, right: _Utf8Buffers, right_index: int
) -> int:
    """Return a negative number, 0 or a positive number, by the byte order of two strings."""
    (left_data, left_offsets), (right_data, right_offsets) = left, right
    left_start, right_start = left_offsets[left_index], right_offsets[right_index]
    left_length = left_offsets[left_index + 1] - left_start
    right_length = right_offsets[right_index + 1] - right_start
    for offset in range(min(left_length, right_length)):
        if left_data[left_start + offset] != right_data[right_start + offset]:
            return -1 if left_data[left_start + offset] < right_data[right_start + offset] else 1
    return int(left_length - right_length)


def _ensure_capacity(values: IntArray, min_length: int) -> IntArray:
    """Return `values`, or a longer copy if it has fewer than `min_length` rows."""
    if len(values) >= min_length:
        return values
    resized = np.empty((2 * min_length, *values.shape[1:]), values.dtype)
    resized[: len(values)] = values
    return resized


@compile_kernel
def _probe_first_slots(
    uint64_view: IntArray, offsets: IntArray, slots: IntArray, keys: IntArray, ids: IntArray
) -> IntArray:
    """Fill `ids` for the short strings found at their first slot, and return the others' indices.

    Separate branch-free loops let the CPU overlap their memory reads.
    """
    # Per string: head, tail, and the hash, which is later replaced by the XOR with the slot's key.
    probes = np.empty((len(ids), 3), np.uint64)
    for index in range(len(ids)):
        head, tail = _read_key(uint64_view, offsets[index], offsets[index + 1])
        probes[index, 0], probes[index, 1] = head, tail
        probes[index, 2] = mix_fibonacci(mix_fibonacci(head) ^ tail)
    for index in range(len(ids)):
        ids[index] = slots[probes[index, 2] & np.uint64(len(slots) - 1)]
    for index in range(len(ids)):
        slot_id = np.uint64(max(ids[index], 0))
        probes[index, 2] = keys[slot_id, 0] ^ probes[index, 0] | keys[slot_id, 1] ^ probes[index, 1]
    misses, miss_count = np.empty(len(ids), np.int32), 0
    for index in range(len(ids)):
        is_long = offsets[index + 1] - offsets[index] > _KEY_BYTES
        misses[np.uint64(miss_count)] = index
        miss_count += is_long | (ids[index] == _EMPTY_SLOT) | (probes[index, 2] != 0)
    return misses[:miss_count]


@compile_kernel
def _intern_strings(
    data: IntArray,
    uint64_view: IntArray,
    offsets: IntArray,
    slots: IntArray,
    keys: IntArray,
    stored_offsets: IntArray,
    stored_data: IntArray,
    stored_count: int,
    ids: IntArray,
) -> int:
    """Write each string's id to `ids`, store the new strings, and return the new `stored_count`."""
    mask = np.uint64(len(slots) - 1)
    for batch_start in range(0, len(offsets) - 1, _PROBE_BATCH_SIZE):
        batch_stop = min(batch_start + _PROBE_BATCH_SIZE, len(offsets) - 1)
        batch_ids = ids[batch_start:batch_stop]
        for miss in _probe_first_slots(uint64_view, offsets[batch_start:], slots, keys, batch_ids):
            index = batch_start + miss
            start, length = offsets[index], offsets[index + 1] - offsets[index]
            head, tail = _read_key(uint64_view, start, start + length)
            slot = _hash_string(head, tail, data, start, start + length) & mask
            while slots[slot] != _EMPTY_SLOT:
                slot_id = slots[slot]
                if keys[slot_id, 0] == head and keys[slot_id, 1] == tail:
                    is_equal = stored_offsets[slot_id + 1] - stored_offsets[slot_id] == length
                    for byte in range(_KEY_BYTES, length * is_equal):
                        is_equal &= (
                            stored_data[stored_offsets[slot_id] + byte] == data[start + byte]
                        )
                    if is_equal:
                        break
                slot = slot + np.uint64(1) & mask
            if slots[slot] == _EMPTY_SLOT:
                slots[slot] = stored_count
                keys[stored_count, 0], keys[stored_count, 1] = head, tail
                for byte in range(length):
                    stored_data[stored_offsets[stored_count] + byte] = data[start + byte]
                stored_offsets[stored_count + 1] = stored_offsets[stored_count] + length
                stored_count += 1
            ids[index] = slots[slot]
    return stored_count


@compile_kernel
def _rebuild_slots(slots: IntArray, keys: IntArray, data: IntArray, offsets: IntArray) -> None:
    """Insert every stored string's id into the empty hash table `slots`."""
    mask = np.uint64(len(slots) - 1)
    for string_id in range(len(keys)):
        head, tail = keys[string_id, 0], keys[string_id, 1]
        slot = _hash_string(head, tail, data, offsets[string_id], offsets[string_id + 1]) & mask
        while slots[slot] != _EMPTY_SLOT:
            slot = slot + np.uint64(1) & mask
        slots[slot] = string_id


@inline_kernel
def _read_key(uint64_view: IntArray, start: int, end: int) -> tuple[np.uint64, np.uint64]:
    length = np.uint64(min(end - start, _KEY_BYTES + 1))
    head = uint64_view[np.uint64(start)] & _KEY_MASKS[length, 0]
    tail = uint64_view[np.uint64(start + 8)] & _KEY_MASKS[length, 1]
    return head, tail | length << np.uint64(56)


@inline_kernel
def _hash_string(
    head: np.uint64, tail: np.uint64, data: IntArray, start: int, end: int
) -> np.uint64:
    """Return the hash of a string's key and of its bytes beyond the key."""
    hash_value = mix_fibonacci(mix_fibonacci(head) ^ tail)
    for offset in range(start + _KEY_BYTES, end):
        hash_value = mix_fibonacci(hash_value ^ np.uint64(data[offset]))
    return hash_value
