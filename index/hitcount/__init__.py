"""Exact counts over a corpus. The entry point is `hitcount.index`."""

import threading
from contextlib import suppress


def prepare_lucene(for_writing: bool = False) -> None:
    """Start the JVM on a background thread, so that it overlaps the caller's slow imports."""
    from hitcount.storage import lucene

    def warm_up() -> None:
        with suppress(Exception):  # the first real call fails again, and reports the cause
            lucene.warm_up_lucene(for_writing)

    threading.Thread(target=warm_up, name="prepare Lucene").start()
