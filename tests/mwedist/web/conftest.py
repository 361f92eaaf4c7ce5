import json

import pytest

import mwedist
from mwedist.web.app import create_app
from mwedist.web.decisions import DecisionStore
from mwedist.web.state import ServerState

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="session")
def index_directory(tmp_path_factory, random_texts):
    """An index with "red tape" in 60 documents of 2020, 20 of 2021, and one with markup."""
    directory = tmp_path_factory.mktemp("web")
    contexts = zip(random_texts(200), random_texts(200, seed=1), strict=True)
    records = [
        {
            "text": f"{left} {'red tape' if document_id < 80 else 'ice cream'} {right}",
            "year": 2020 if document_id < 60 else 2021,
        }
        for document_id, (left, right) in enumerate(contexts)
    ]
    records.append(
        {"id": MARKUP, "text": f"{MARKUP} red  tape </script> red sticky tape", "year": 2022}
    )
    corpus_path = directory / "corpus.jsonl"
    corpus_path.write_text("".join(json.dumps(record) + "\n" for record in records))
    mwedist.index(corpus_path, directory / "index", jobs=1)
    return directory / "index"


@pytest.fixture
def create_client(tmp_path, monkeypatch):
    """A function that returns a test client for an index directory."""

    def create_test_client(directory):
        index = mwedist.Index(directory)
        # Only uploads and locks are isolated, so that subprocesses can use the JVM's class archive.
        with monkeypatch.context() as patch:
            patch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
            state = ServerState(index, DecisionStore(tmp_path / "decisions.csv"))
        return create_app(state).test_client()

    return create_test_client


@pytest.fixture
def client(create_client, index_directory):
    return create_client(index_directory)
