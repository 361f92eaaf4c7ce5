import gzip
import json
import zlib

import pyarrow as pa

from mwedist.datasets.english import convert_corpus

BODY = "one two three four five six seven eight nine ten"


def convert_source(files, source_name):
    """Return the converted texts of one source, by document id."""
    compressed = pa.BufferReader(convert_corpus(files)[f"{source_name}.jsonl.zst"])
    lines = pa.CompressedInputStream(compressed, "zstd").read().decode().splitlines()
    return {document["id"]: document["contents"] for document in map(json.loads, lines)}


def iter_ids_in_buckets(id_format, buckets):
    """Yield the integers whose document id hashes into `buckets`, a subrange of range(100)."""
    for numeric_id in range(10_000):
        if zlib.crc32(id_format.format(numeric_id).encode()) % 100 in buckets:
            yield numeric_id


def format_page(page_id, text):
    return f'<doc id="{page_id}" url="u" title="T">\nT\n\n{text}\n</doc>\n'.encode()


def test_convert_corpus_articles_are_cleaned_sampled_and_taken_from_first_complete_copy():
    first_id, stub_id, duplicate_id, broad_id, *_ = iter_ids_in_buckets("enwiki-{}", range(20))
    unsampled_id = next(iter_ids_in_buckets("enwiki-{}", range(25, 100)))
    markup = f"<ref name=x>A</ref> &amp; <CR>\n\n\n\n{BODY}"
    dumps = {
        "major/1/a": {first_id: markup, stub_id: "few words", unsampled_id: BODY},
        "major/2/a": {first_id: f"{BODY}!", stub_id: f"{BODY}?", duplicate_id: markup},
        "broad/a": {first_id: f"{BODY};", broad_id: f"{BODY}."},
    }
    files = {
        path: b"".join(format_page(page_id, text) for page_id, text in pages.items())
        for path, pages in dumps.items()
    }
    assert convert_source(files, "wikipedia-major") == {
        f"enwiki-{first_id}": f"T\n\nA & <CR>\n\n{BODY}",
        f"enwiki-{stub_id}": f"T\n\n{BODY}?",
    }
    assert list(convert_source(files, "wikipedia-broad")) == [f"enwiki-{broad_id}"]


def test_convert_corpus_news_reviews_and_web_pages_keep_ids_and_text():
    news_id = next(iter_ids_in_buckets("allsides-{}", range(55)))
    review_id = next(iter_ids_in_buckets("imdb-test-pos-{}", range(55)))
    article = {"ID": str(news_id), "title": "Title ", "content_original": "Body.\n", "content": "x"}
    files = {
        "news/a.json": json.dumps(article).encode(),
        f"reviews/aclImdb/test/pos/{review_id}.txt": "<i>Good</i>\x85<br />It is &lt;3".encode(),
        "web/a.json.gz": gzip.compress(b'{"url": "a", "text": "First "}\n'),
        "web/b.jsonl": b'{"url": "b", "text": "Second"}\n{"url": "c", "text": "First"}\n',
    }
    assert convert_source(files, "allsides-news") == {f"allsides-{news_id}": "Title\n\nBody."}
    assert convert_source(files, "imdb-reviews") == {
        f"imdb-test-pos-{review_id}": "Good\x85\nIt is <3"
    }
    assert convert_source(files, "web-c4") == {"a": "First", "b": "Second"}
