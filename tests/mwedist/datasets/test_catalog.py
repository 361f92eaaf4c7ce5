import hashlib
from pkgutil import resolve_name

import pyarrow as pa
import pytest

from mwedist.datasets import catalog
from mwedist.datasets.catalog import Dataset


def test_dataset_checksum_depends_on_content_not_compression_level(tmp_path):
    text = b"red tape " * 1000
    listing = f"{hashlib.sha256(text).hexdigest()}  a.zst\n".encode()
    metadata = dict.fromkeys(["path", "about", "credit", "licence"], "")
    dataset = Dataset(file_names=["a.zst"], sha256=hashlib.sha256(listing).hexdigest(), **metadata)
    (tmp_path / "notes.txt").write_text("not in file_names")
    for content, level, expected in ((text, 1, True), (text, 19, True), (text[1:], 1, False)):
        (tmp_path / "a.zst").write_bytes(pa.Codec("zstd", level).compress(content))
        assert dataset.matches_checksum(tmp_path) == expected


@pytest.mark.parametrize("dataset", catalog.load_catalog(), ids=lambda dataset: dataset.path)
def test_catalog_every_dataset_has_pinned_origins_and_converter_or_a_reason(dataset):
    assert bool(dataset.origins) == bool(dataset.converter) != bool(dataset.not_rebuilt)
    assert all(origin.url or len(origin.commit) == 40 for origin in dataset.origins)
    if dataset.converter:
        assert callable(resolve_name(f"mwedist.datasets.{dataset.converter}"))
