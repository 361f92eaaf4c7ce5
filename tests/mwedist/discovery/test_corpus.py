import random

import mwedist

WORDS = ["中华", "人民", "共和国", "全国", "代表", "大会"]


def generate_segmented_texts():
    """Return 20 texts of WORDS between two random words, separated by spaces."""
    rng = random.Random(0)
    fillers = [chr(0x5400 + offset) + chr(0x5600 + offset) for offset in range(99)]
    return [" ".join([rng.choice(fillers), *WORDS, rng.choice(fillers)]) for _ in range(20)]


def list_expected_ngrams(separator):
    return {separator.join(WORDS[start:stop]) for start in range(5) for stop in range(start + 2, 7)}


def test_discover_segmented_chinese_mines_words(build_index):
    table = mwedist.discover(build_index(generate_segmented_texts()), min_documents=10)
    assert set(table.phrase) == list_expected_ngrams(" ")
    assert set(table.frequency) == {20}


def test_discover_parsed_chinese_mines_parser_words(build_index, write_treebank):
    sentences = (
        " ".join(f"{word}//NOUN/{int(index > 0)}/dep" for index, word in enumerate(text.split()))
        for text in generate_segmented_texts()
    )
    path = write_treebank(sentences)
    path.write_text(path.read_text().replace("\t_\n", "\tSpaceAfter=No\n"))
    table = mwedist.discover(build_index(path), min_documents=10)
    assert set(table.phrase) == list_expected_ngrams("")
