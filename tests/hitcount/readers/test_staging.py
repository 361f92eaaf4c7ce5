"""The errors of malformed records, after staging on disk and transfer between processes."""

import pickle

import pytest

from hitcount.errors import InputEncodingError, InputError, Option
from hitcount.files import FileFingerprint
from hitcount.readers.documents import ReaderStats, read_documents
from hitcount.readers.sources import ReaderOptions, Source
from hitcount.readers.staging import SourceGroup, StagedPartition, stage_group

# A file's name and content, the error's type and options, and the description in the manifest.
MALFORMED_FILES = [
    (
        "a.txt",
        b"one\ncr\xe8me\n",
        InputEncodingError,
        [Option("encoding", "windows-1252"), Option("skip_broken", True)],
        "line 2: not valid text in the expected encoding. Save it as UTF-8, or name its encoding, "
        "as in --encoding windows-1252. Files in UTF-8 are still read as that",
    ),
    (
        "a.xml",
        b"<TEI></TEI>",
        InputError,
        [Option("text_field"), Option("skip_broken", True)],
        "document 1: no <text> element. Choose one with --text-field. Nothing after it can be read",
    ),
    (
        "entity.xml",
        b"<a>&custom;</a>",
        InputError,
        [Option("skip_broken", True)],
        "document 1: in line 1, entities such as &custom; are not expanded. Expand them first. "
        "Nothing after it can be read. Run: xmllint --noent --dropdtd FILE",
    ),
]


def make_group(path, skip_broken):
    source = Source(path, FileFingerprint.from_path(path), ReaderOptions(skip_broken=skip_broken))
    return SourceGroup(sources=[source], key="key")


@pytest.mark.parametrize(
    ("name", "content", "error_type", "expected_options", "expected_description"),
    MALFORMED_FILES,
    ids=[name for name, *_ in MALFORMED_FILES],
)
def test_staged_malformed_record_keeps_its_error(
    tmp_path, name, content, error_type, expected_options, expected_description
):
    path = tmp_path / name
    path.write_bytes(content)
    block_sizes = stage_group(make_group(path, skip_broken=True), tmp_path)

    def read_staged_stats(skip_broken) -> ReaderStats:
        group, stats = make_group(path, skip_broken), ReaderStats()
        partition = StagedPartition(group, range(len(block_sizes)), sum(block_sizes), tmp_path)
        list(partition.iter_document_batches(stats))
        return stats

    assert read_staged_stats(skip_broken=True).malformed_examples == [
        f"{path}, {expected_description}"
    ]

    # An interrupted build may be resumed without `skip_broken`.
    with pytest.raises(InputError) as staged:
        read_staged_stats(skip_broken=False)
    with pytest.raises(InputError) as unstaged:
        list(read_documents([path], ReaderOptions()))
    error = pickle.loads(pickle.dumps(staged.value))  # as a worker process returns it
    assert (type(error), error.value, str(error)) == (error_type, path, str(unstaged.value))
    assert [part for part in error.hint.parts if isinstance(part, Option)] == expected_options
