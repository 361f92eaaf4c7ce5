from pathlib import Path

import pytest

from hitcount.errors import InputError
from hitcount.parser import spacy_parser


def test_read_parser_language_directory_or_package_does_not_load_model(
    locate_spacy_model, monkeypatch
):
    directory = Path(locate_spacy_model("de_core_news_sm"))
    monkeypatch.syspath_prepend(directory.parent)
    monkeypatch.delattr(spacy_parser, "load_parser")
    assert spacy_parser.read_parser_language(str(directory)) == "de"
    assert spacy_parser.read_parser_language(directory.name) == "de"


def test_resolve_parser_package_without_model_is_rejected():
    with pytest.raises(InputError) as raised:
        spacy_parser.resolve_parser("pandas")
    assert (raised.value.parameter, raised.value.value) == ("parser", "pandas")


def test_iter_parser_paragraphs_long_text_stays_below_spacy_length_limit():
    text = "word " * 300_000 + "x" * 1_100_000
    paragraphs = list(spacy_parser.iter_parser_paragraphs(text, is_wrapped=False))
    assert max(map(len, paragraphs)) <= 20_000
    assert sum(paragraph.count("word") for paragraph in paragraphs) == 300_000
