"""Store in-memory texts inside the index, as a Parquet source file."""

from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from hitcount.files import FileFingerprint, remove_path, write_atomically

TEXTS_DIRECTORY = "texts"


def store_texts(texts: pa.RecordBatchReader, index_directory: Path) -> Path:
    """Write `texts` to a directory named by their checksum, and return the file's path.

    The file name is constant, so a new version of the texts is detected like that of any file.
    """
    texts_directory = index_directory / TEXTS_DIRECTORY
    texts_directory.mkdir(exist_ok=True)
    incoming_path = texts_directory / "arriving"
    with (
        write_atomically(incoming_path) as temp_path,
        pq.ParquetWriter(temp_path, texts.schema, compression="zstd") as writer,
    ):
        for batch in texts:
            writer.write_batch(batch)
    version_directory = texts_directory / FileFingerprint.from_path(incoming_path).sha256[:16]
    version_directory.mkdir(exist_ok=True)
    return incoming_path.replace(version_directory / "texts.parquet")


def remove_unused_texts(source_paths: Iterable[Path], index_directory: Path) -> None:
    """Delete the stored texts that are not among `source_paths`."""
    used_directories = {path.parent for path in source_paths}
    for directory in list((index_directory / TEXTS_DIRECTORY).glob("*")):
        if directory not in used_directories:
            remove_path(directory)
