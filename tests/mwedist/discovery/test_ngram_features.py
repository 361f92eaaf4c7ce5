import random

import mwedist


def test_discover_varied_surface_forms_returns_units_in_most_frequent_form(build_index):
    rng = random.Random(0)
    fillers = [f"x{number}" for number in range(300)]
    phrases = ["New York Times"] * 3 + [
        "new york times",
        "St. Louis",
        "don't panic",
        "well, then",
        "ends. Starts",
        "line\nbreak",
    ]
    texts = [f"{rng.choice(fillers)} {phrase} {rng.choice(fillers)}" for phrase in phrases * 10]
    table = mwedist.discover(build_index(texts))
    complete_phrases = {"New York Times", "St. Louis", "don't panic"}
    assert set(table.phrase) == complete_phrases | {"New York", "York Times"}
    assert set(table.phrase[table.selected]) <= complete_phrases


def test_discover_after_elided_article_finds_phrase(build_index):
    texts = [f"x{number} de l'insuffisance cardiaque y{number}" for number in range(9)]
    assert "insuffisance cardiaque" in set(mwedist.discover(build_index(texts)).phrase)
