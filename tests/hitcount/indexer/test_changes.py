"""A document counts once, however its file was moved, renamed, archived or copied."""

import gzip
import os
import random
import shutil
import zipfile
from pathlib import Path

import pytest

import mwedist
from hitcount.errors import InputEncodingError, InputError, Option
from hitcount.index import Index

# The names of the methods of `RandomCorpus` that change it.
CHANGES = [
    *("add_file", "append_line", "prepend_line", "delete_file", "rename_file"),
    *("compress_file", "archive_file", "link_file", "move_directory", "copy_directory"),
]


def update_index(sources, index_directory="index", **options):
    mwedist.index(sources, index_directory, jobs=1, **options)
    return Index(index_directory)


class RandomCorpus:
    """A directory of random text files, with methods that change it as users do."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.directory = Path("corpus")
        self.directory.mkdir()
        for _ in range(self.rng.randint(1, 4)):
            self.add_file()

    def generate_lines(self, line_count):
        lines = (f"The word w{self.generate_name()} is red tape.\n" for _ in range(line_count))
        return "".join(lines).encode()

    def generate_name(self):
        return str(self.rng.randrange(10**9))

    def list_files(self, pattern="*"):
        return sorted(self.directory.glob(pattern))

    def sample_text_file(self):
        """Return a random uncompressed file, or None if there is none."""
        paths = self.list_files("*.txt")
        return self.rng.choice(paths) if paths else None

    def add_file(self):
        path = self.directory / f"{self.generate_name()}.txt"
        path.write_bytes(self.generate_lines(self.rng.choice([2, 20])))

    def append_line(self):
        if path := self.sample_text_file():
            path.write_bytes(path.read_bytes() + self.generate_lines(1))

    def prepend_line(self):
        if path := self.sample_text_file():
            path.write_bytes(self.generate_lines(1) + path.read_bytes())

    def delete_file(self):
        if (path := self.sample_text_file()) and len(self.list_files()) > 1:
            path.unlink()

    def rename_file(self):
        if path := self.sample_text_file():
            path.rename(path.with_stem(self.generate_name()))

    def compress_file(self):
        if path := self.sample_text_file():
            path.with_suffix(".txt.gz").write_bytes(gzip.compress(path.read_bytes()))
            path.unlink()

    def archive_file(self):
        if path := self.sample_text_file():
            with zipfile.ZipFile(self.directory / f"{self.generate_name()}.zip", "w") as archive:
                archive.write(path, path.name)
            if self.rng.random() < 0.5:
                path.unlink()

    def link_file(self):
        if path := self.sample_text_file():
            os.link(path, path.with_stem(self.generate_name()))

    def move_directory(self):
        self.directory = self.directory.rename(self.generate_name())

    def copy_directory(self):
        self.directory = Path(shutil.copytree(self.directory, self.generate_name()))


@pytest.fixture
def corpus(working_directory):
    """A corpus of four files."""
    random_corpus = RandomCorpus(5)
    while len(random_corpus.list_files()) < 4:
        random_corpus.add_file()
    return random_corpus


@pytest.fixture
def assert_same_texts(read_stored_texts):
    """A function that asserts that two indexes have the same documents, in any order."""

    def compare_indexes(actual_index, expected_index):
        assert sorted(read_stored_texts(actual_index)) == sorted(read_stored_texts(expected_index))

    return compare_indexes


@pytest.mark.parametrize("seed", range(int(os.environ.get("HISTORIES", 12))))
def test_index_after_random_changes_equals_fresh_index_or_requires_extend(
    working_directory, assert_same_texts, seed
):
    corpus = RandomCorpus(seed)
    update_index(corpus.directory, split="line")
    for step in range(3):
        for change in corpus.rng.choices(CHANGES, k=corpus.rng.randint(1, 3)):
            getattr(corpus, change)()
        sources = corpus.rng.choice([corpus.directory, corpus.list_files()])
        try:
            index = update_index(sources)
        except InputError as error:
            assert Option("extend", False) in error.message.parts
            index = update_index(sources, extend=False)
        assert_same_texts(index, update_index(sources, f"fresh-{step}", split="line"))


@pytest.mark.parametrize(
    "changes",
    [
        "move_directory append_line",
        "compress_file",
        "rename_file",
        "move_directory delete_file add_file",
        "archive_file",
    ],
)
def test_index_after_common_changes_equals_fresh_index(corpus, assert_same_texts, changes):
    update_index(corpus.directory)
    for change in changes.split():
        getattr(corpus, change)()
    assert_same_texts(update_index(corpus.directory), update_index(corpus.directory, "fresh"))


def test_index_copied_with_its_corpus_tracks_copied_files(corpus, assert_same_texts):
    Path("one").mkdir()
    update_index(corpus.directory.rename("one/corpus"), "one/index")
    shutil.copytree("one", "two")
    corpus.directory = Path("two/corpus")
    corpus.prepend_line()
    assert_same_texts(update_index("two/corpus", "two/index"), update_index("two/corpus", "fresh"))


def test_index_edited_copy_of_corpus_requires_extend(corpus):
    old_count = update_index(corpus.directory).document_count
    corpus.copy_directory()
    corpus.list_files()[0].write_text("Other text altogether.")
    with pytest.raises(
        InputError, match=r"may be a new version.*extend=False.*extend=True"
    ) as raised:
        update_index(corpus.directory)
    assert raised.value.parameter == "extend"
    assert update_index(corpus.directory, extend=True).document_count == old_count + 1
    assert update_index(corpus.directory, extend=False).document_count == old_count


def test_index_other_corpus_with_same_file_names_is_added(working_directory):
    for year in ("2019", "2020"):
        (working_directory / year).mkdir()
        (working_directory / year / "a.txt").write_text(f"The red tape of {year} was long.")
        index = update_index(year)
    assert list(mwedist.examples("red tape", index).doc) == ["a.txt", "2020/a.txt"]


def test_index_file_missing_from_listed_sources_requires_extend_once(corpus):
    update_index(corpus.list_files())
    corpus.delete_file()
    with pytest.raises(InputError, match="missing now") as raised:
        update_index(corpus.list_files())
    assert raised.value.parameter == "extend"
    assert update_index(corpus.list_files(), extend=True).document_count == 4
    assert update_index(corpus.list_files()).document_count == 4


def test_index_options_persist_until_overridden(corpus):
    line_count = update_index(corpus.directory, split="line", lemmas="en").document_count
    (corpus.directory / "new.txt").write_text("one\ntwo")
    assert update_index(corpus.directory).document_count == line_count + 2
    index = update_index(corpus.directory, split="auto", lemmas="")
    assert (index.document_count, index.manifest.lemma_language) == (5, None)


def test_index_symlink_format_follows_link_name(working_directory):
    (working_directory / "blob").write_text("id,text\n1,red tape\n2,blue tape\n")
    (working_directory / "corpus").mkdir()
    (working_directory / "corpus/a.txt").write_text("tape")
    (working_directory / "corpus/train.csv").symlink_to(working_directory / "blob")
    assert update_index("corpus").document_count == 3
    (working_directory / "corpus/train.csv").unlink()
    assert update_index("corpus").document_count == 1


def test_index_non_utf8_file_name_is_escaped(working_directory):
    (working_directory / os.fsdecode(b"caf\xe9.txt")).write_text("red tape")
    index = update_index(working_directory)
    assert list(mwedist.examples("red tape", index).doc) == ["caf\\xe9.txt"]


def test_index_encoding_error_lists_all_non_utf8_files_and_hint_works(working_directory):
    for name, encoding in (("a", "utf-8"), ("b", "cp1252"), ("c", "cp1252")):
        (working_directory / f"{name}.txt").write_text(f"café au lait {name}", encoding)
    with pytest.raises(InputEncodingError, match=r"Not in UTF-8: \S*b.txt, \S*c.txt") as raised:
        update_index(working_directory)
    assert Option("encoding", "windows-1252") in raised.value.hint.parts
    index = update_index(working_directory, encoding="windows-1252")
    assert index.count_documents("café au lait") == 3


def test_index_lists_and_results_in_corpus_directory_are_excluded(corpus, caplog):
    directory = corpus.directory
    index = update_index(directory)
    (directory / "list.csv").write_text("phrase,label\nred tape,1\n")
    for name in ("out.parquet", "out.csv", "out.jsonl"):
        mwedist.score(directory / "list.csv", index, out=directory / name)
    mwedist.examples("red tape", index, out=directory / "lines.tsv")
    mwedist.collocates("tape", index, out=directory / "partners.csv")
    mwedist.variants("red tape", index, language="en", out=directory / "forms.parquet")
    mwedist.mark("more red tape", ["red tape"], out=directory / "marked.txt")
    assert update_index(directory).manifest.fingerprint == index.manifest.fingerprint
    assert "Left out" in caplog.text


def test_score_indexed_list_is_rejected_until_excluded_and_exclusion_persists(corpus):
    list_path = corpus.directory / "list.txt"
    list_path.write_text("red tape")
    with pytest.raises(InputError, match="exclude"):
        mwedist.score(list_path, update_index(corpus.directory))
    update_index(corpus.directory, exclude=list_path)
    assert mwedist.score(list_path, update_index(corpus.directory)).df_phrase[0] == 4
    assert update_index(list_path).document_count == 5


def test_run_candidates_in_corpus_directory_are_excluded(corpus, working_directory):
    (corpus.directory / "list.txt").write_text("red tape")
    (working_directory / "c.yaml").write_text("corpus:\n  sources: corpus\n")
    mwedist.run("c.yaml", jobs=1)
    assert mwedist.run("c.yaml", candidates="corpus/list.txt", jobs=1).df_phrase[0] == 4
