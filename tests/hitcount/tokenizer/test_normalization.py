"""The word rules, as an index applies them to both documents and queries."""

import pytest

from hitcount.errors import InputError


@pytest.mark.parametrize(
    ("texts", "options", "expected"),
    [
        (
            ["a C++ developer", "C# developer", "C developer", "salt+pepper", "HER2+ cells"],
            {},
            {
                "c++ developer": 1,
                "C# developer": 1,
                "C developer": 1,
                "salt pepper": 1,
                "HER2 cells": 0,
            },
        ),
        (
            ["red tape² and", "red tape™", "1½ cups", "5 m² of", "10⁶ cells"],
            {},
            {"red tape": 2, "11/2 cups": 0, "5 m²": 1, "5 m of": 0, "106 cells": 0, "10⁶ cells": 1},
        ),
        (
            [
                "It was a take. Care for it? Yes",
                "St. Louis, Mr. Smith, the U.S. Army, cats vs. Dogs",
            ],
            {},
            {
                "take care": 0,
                "it yes": 0,
                "St Louis": 1,
                "Mr Smith": 1,
                "U.S. Army": 1,
                "vs dogs": 1,
            },
        ),
        (["red\r\r\ntape", "red\r\r\n\r\r\ntape"], {}, {"red tape": 1}),
        (["حُقُوق الإنسان", "חֲנֻכָּה שמח", "İnsan"], {}, {"حقوق الإنسان": 1, "חנכה שמח": 1, "insan": 1}),
        (
            ["He broke the ice, shook hands, bit the bullet, left the room and bore fruit."],
            {"lemmas": "en"},
            dict.fromkeys(
                ["break the ice", "shake hands", "bite the bullet", "leave the room", "bear fruit"],
                1,
            ),
        ),
        (
            ["die strengen Maßnahmen", "im Weißen Haus", "die harten Arbeiten"],
            {"lemmas": "de"},
            {"strenge Maßnahme": 1, "Weiße Haus": 1, "harte Arbeit": 1},
        ),
        (["της χώρας"], {"lemmas": "el"}, {"χώρα": 1}),
        (["store hus"], {"lemmas": "nb"}, {"huset": 1}),
    ],
    ids=["symbols", "superscripts", "sentences", "CR CR LF", "vowels", "en", "de", "el", "nb"],
)
def test_word_rules_indexed_texts_give_expected_document_counts(
    build_index, texts, options, expected
):
    index = build_index(texts, **options)
    assert {phrase: index.count_documents(phrase) for phrase in expected} == expected


def test_word_rules_turkish_fold_capital_i_to_dotless_i(build_index, tmp_path):
    (tmp_path / "a.csv").write_text("text,lang\nİNSAN HAKLARI,tr\ninsan hakları,tr\n")
    assert build_index(tmp_path, language="tr").count_documents("İnsan Hakları") == 2


def test_index_unsupported_lemma_language_raises_input_error(build_index):
    with pytest.raises(InputError) as raised:
        build_index(["red tape"], lemmas="zu")
    assert (raised.value.parameter, raised.value.value) == ("lemmas", "zu")
