"""tokengrams, a suffix array, which gives occurrence counts but no document counts.

It has wheels only up to Python 3.11, so `peers.py` runs this file in a separate environment.
The directory holds the corpus as 32-bit word ids and the phrase lists, and receives the results.
"""

import json
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context
from pathlib import Path

from tokengrams import MemmapIndex

DIRECTORY, CORE_COUNT = Path(sys.argv[1]), int(sys.argv[2])
INDEX_ARGUMENTS = str(DIRECTORY / "words.bin"), str(DIRECTORY / "suffixes.bin"), 2**32 - 1


@cache
def _open_index() -> MemmapIndex:
    return MemmapIndex(*INDEX_ARGUMENTS)


def _count_phrases(phrases: list[list[int]]) -> list[int]:
    return list(map(_open_index().count, phrases))


def main() -> None:
    """Build the suffix array, count each list, and write the times and counts."""
    start_time = time.perf_counter()
    MemmapIndex.build(*INDEX_ARGUMENTS)
    results = {"build": time.perf_counter() - start_time, "lists": []}
    with ProcessPoolExecutor(CORE_COUNT, get_context("spawn")) as pool:
        for phrases in json.loads((DIRECTORY / "phrases.json").read_text()):
            size = len(phrases) // (4 * CORE_COUNT) + 1
            chunks = [phrases[start : start + size] for start in range(0, len(phrases), size)]
            start_time = time.perf_counter()
            counts = [count for chunk in pool.map(_count_phrases, chunks) for count in chunk]
            results["lists"].append((time.perf_counter() - start_time, counts))
    (DIRECTORY / "results.json").write_text(json.dumps(results))


if __name__ == "__main__":
    main()
