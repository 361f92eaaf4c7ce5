"""Build the English corpus: a deterministic sample of each source, as JSON Lines."""

import gzip
import html
import json
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import PurePosixPath

import pyarrow as pa
import xxhash

type _Documents = Iterator[tuple[str, str]]  # (id, text)
type _Files = Iterable[tuple[str, bytes]]  # (path, content)

_ARTICLE_PATTERN = re.compile(r'<doc id="(\d+)"[^\n]*\n(.*?)</doc>', re.DOTALL)
# The tags are listed, because articles and reviews also use angle brackets as punctuation.
_ARTICLE_TAG_PATTERN = re.compile(
    r"</?(?:a|br|div|i|li|noinclude|nowiki|ol|onlyinclude|poem|ref|section|small|span|sup|ul)"
    r"\b[^<>\n]*>",
    re.IGNORECASE,
)
_REVIEW_TAG_PATTERN = re.compile(r"</?[ip]>")
_MIN_ARTICLE_WORDS = 10  # excluding the title


def convert_corpus(files: Mapping[str, bytes]) -> dict[str, bytes]:
    """Return a Zstandard-compressed JSON Lines file for each of the five sources."""

    def iter_files(prefix: str) -> _Files:
        return ((path, files[path]) for path in files if path.startswith(prefix))

    seen_page_ids = set[str]()
    documents_and_percentages = {
        "wikipedia-major": (_read_articles(iter_files("major/"), seen_page_ids), 25),
        "wikipedia-broad": (_read_articles(iter_files("broad/"), seen_page_ids), 20),
        "allsides-news": (_read_news(iter_files("news/")), 55),
        "imdb-reviews": (_read_reviews(iter_files("reviews/")), 60),
        "web-c4": (_read_web_pages(iter_files("web/")), 100),
    }
    outputs = {}
    for name, (documents, percentage) in documents_and_percentages.items():
        sample = _sample_documents(_deduplicate_documents(documents), percentage)
        outputs[f"{name}.jsonl.zst"] = _compress_jsonl(sample)
    return outputs


def _read_articles(files: _Files, seen_page_ids: set[str]) -> _Documents:
    """Read WikiExtractor's output. A page in several dumps is taken from the first."""
    for _, content in files:
        for page_id, markup in _ARTICLE_PATTERN.findall(content.decode()):
            if page_id in seen_page_ids:
                continue
            plain_text = html.unescape(_ARTICLE_TAG_PATTERN.sub("", markup))
            text = re.sub(r"\n\n\n+", "\n\n", plain_text).strip()
            body = text.partition("\n")[2]
            if len(body.split(maxsplit=_MIN_ARTICLE_WORDS)) >= _MIN_ARTICLE_WORDS:
                seen_page_ids.add(page_id)
                yield f"enwiki-{page_id}", text


def _read_news(files: _Files) -> _Documents:
    for _, content in files:
        article = json.loads(content)
        text = f"{article['title'].strip()}\n\n{article['content_original']}"
        yield f"allsides-{article['ID']}", text.strip()


def _read_reviews(files: _Files) -> _Documents:
    for path, content in files:
        split, sentiment, name = PurePosixPath(path).with_suffix("").parts[-3:]
        text = _REVIEW_TAG_PATTERN.sub("", content.decode().replace("<br />", "\n"))
        yield f"imdb-{split}-{sentiment}-{name}", html.unescape(text).strip()


def _read_web_pages(files: _Files) -> _Documents:
    for path, content in files:
        jsonl = gzip.decompress(content) if path.endswith(".gz") else content
        for page in map(json.loads, jsonl.splitlines()):
            yield page["url"], page["text"].strip()


def _deduplicate_documents(documents: _Documents) -> _Documents:
    seen_digests = set[bytes]()
    for document_id, text in documents:
        if (digest := xxhash.xxh3_128_digest(text.encode())) not in seen_digests:
            seen_digests.add(digest)
            yield document_id, text


def _sample_documents(documents: _Documents, percentage: int) -> _Documents:
    """Yield about `percentage` percent of `documents`, selected by a hash of their ids."""
    for document_id, text in documents:
        if zlib.crc32(document_id.encode()) % 100 < percentage:
            yield document_id, text


def _compress_jsonl(documents: _Documents) -> bytes:
    lines = "".join(
        json.dumps({"id": document_id, "contents": text}, ensure_ascii=False) + "\n"
        for document_id, text in documents
    )
    escaped = lines.replace("\x85", r"\u0085")  # some readers treat NEL as a line end
    return bytes(pa.compress(escaped.encode(), "zstd", asbytes=True))
