"""Generate a data directory for experiments, from a toy grammar whose expressions are known.

Free words combine at random, and expressions never vary. A few rules parse the grammar exactly,
and they replace a trained spaCy model.
"""

import json
import random
from itertools import groupby, product

import pandas as pd
import spacy
from spacy.language import Language
from spacy.tokens import Doc


def split_commas(text):
    return [item.strip() for item in text.split(",")]


NOUNS = split_commas(
    """farmer, doctor, teacher, sailor, baker, lawyer, soldier, painter, horse, sheep, cat, fox,
    goose, herring, duck, bird, table, basket, bucket, ladder, tape, blanket, rope, hatchet, garden,
    kitchen, village, harbour, river, market, bridge, tower, potato, apple, bread, egg, bean, cake,
    shoulder, hand, finger, heart, letter, book, song, story, wheel, engine, hammer, lamp"""
)
ADJECTIVES = split_commas("red, black, white, wet, hot, cold, dark, old, small, heavy, green, lame")
_PAST_AND_LEMMA = split_commas(
    """saw see, found find, took take, gave give, kept keep, made make, held hold, put put,
    sold sell, carried carry, kicked kick, buried bury, painted paint, washed wash, turned turn,
    fell fall, came come, looked look, stood stand, walked walk"""
)
LEMMA_BY_VERB = dict(map(str.split, _PAST_AND_LEMMA))
PREPOSITIONS = split_commas("in, on, at, with, from, under, by, of")

COMPOUNDS = split_commas(
    """red tape, black sheep, white elephant, wet blanket, hot potato, cold shoulder, dark horse,
    old flame, small beer, heavy heart, green finger, lame duck"""
)
PHRASAL_VERBS = split_commas("gave up, turned down, found out, took off")
VERB_OBJECTS = split_commas("kicked the bucket, buried the hatchet, took the cake, made a scene")
VERB_PREPOSITIONS = split_commas(
    """fell in love, came of age, stood on ceremony, walked on air, kept in touch, put at risk,
    held at bay, took by storm"""
)
PREPOSITIONALS = split_commas("by the book, at hand, under the table, on the fence")
VERBAL = PHRASAL_VERBS + VERB_OBJECTS + VERB_PREPOSITIONS
IDIOMS = COMPOUNDS + VERBAL + PREPOSITIONALS
# Each shares its adjective with the compound at the same index, and has a noun that no idiom has.
LITERAL_PHRASES = [
    f"{compound.split()[0]} {noun}"
    for compound, noun in zip(COMPOUNDS, NOUNS[:8] + NOUNS[-4:], strict=True)
]

_FIRST_NAMES = split_commas("Alda, Borin, Cessa, Dorn, Elvic, Farra")
_LAST_NAMES = split_commas("Quill, Marrow, Thistle, Vane")
PEOPLE = [f"{first} {last}" for first, last in product(_FIRST_NAMES, _LAST_NAMES)]
TITLES = [
    f"{first} of {last}"
    for first, last in product(
        split_commas("Duke, Bank, Isle, Order"), split_commas("Orm, Pell, Rusk, Sarn, Tull, Wyke")
    )
]
NAMES = PEOPLE + TITLES
# Capitalized like names, but in no corpus and never tagged.
DECOYS = [f"{last} {first}" for first, last in product(_FIRST_NAMES, _LAST_NAMES)]
TERMS = {
    "sailing": split_commas(
        "anchor chain, mast step, keel bolt, rudder post, jib sheet, bilge pump"
    ),
    "weaving": split_commas(
        "warp beam, weft yarn, loom frame, heddle bar, shuttle race, reed hook"
    ),
}
HELD_OUT_TERMS = split_commas("dough hook, proof box, oven peel, flour sieve, crumb tray, loaf tin")

# Occurrences of each phrase.
NAME_FREQUENCY = 10  # in the corpus
IDIOM_FREQUENCY = 20  # in the corpus
TRAINING_FREQUENCY = 6  # of a verbal expression, in train.cupt

_TAG_BY_WORD = {
    **dict.fromkeys(ADJECTIVES, "ADJ"),
    **dict.fromkeys(LEMMA_BY_VERB, "VERB"),
    **dict.fromkeys(PREPOSITIONS, "ADP"),
    **dict.fromkeys(["up", "down", "out", "off"], "PART"),
    **dict.fromkeys(["the", "a", "this", "every"], "DET"),
    **dict.fromkeys(["he", "she", "they", "we"], "PRON"),
    **dict.fromkeys(["today", "again", "often", "yesterday", "there"], "ADV"),
    **dict.fromkeys([".", ","], "PUNCT"),
}
_NOMINAL_TAGS = ("NOUN", "PROPN", "PRON")
_RELATION_TO_NOUN = {
    "ADP": "case",
    "DET": "det",
    "ADJ": "amod",
    "NOUN": "compound",
    "PROPN": "compound",
}
_RELATION_TO_VERB = {"VERB": "ROOT", "PART": "compound:prt", "ADV": "advmod", "PUNCT": "punct"}


def list_words(tag):
    return [word for word, word_tag in _TAG_BY_WORD.items() if word_tag == tag]


def lemmatize_phrase(phrase):
    return " ".join(LEMMA_BY_VERB.get(word, word) for word in phrase.split())


def parse_sentence(words):
    """Return (lemma, tag, zero-based head, relation) for each word."""
    tags = [_TAG_BY_WORD.get(word.lower(), "PROPN" if word.istitle() else "NOUN") for word in words]
    verb_position, rows = tags.index("VERB"), []
    noun_heads = [
        position
        for position, tag in enumerate(tags)
        if tag in _NOMINAL_TAGS and tags[position + 1] not in _NOMINAL_TAGS
    ]
    for position, (word, tag) in enumerate(zip(words, tags, strict=True)):
        if tag in _RELATION_TO_VERB:
            head, relation = verb_position, _RELATION_TO_VERB[tag]
        elif position not in noun_heads:
            head = min(noun_head for noun_head in noun_heads if noun_head > position)
            relation = _RELATION_TO_NOUN[tag]
        elif any(row[2:] == (position, "case") for row in rows):
            head, relation = verb_position, "obl"
        else:
            head, relation = verb_position, "nsubj" if position < verb_position else "obj"
        rows.append((lemmatize_phrase(word.lower()), tag, head, relation))
    return rows


@Language.component("toy_grammar", assigns=["token.dep"])
def annotate_doc(doc):
    """Parse `doc`, and tag each run of proper nouns as an entity, which splits every title."""
    if not len(doc):
        return doc
    words, rows = [token.text for token in doc], []
    for stop in (position + 1 for position, word in enumerate(words) if word == "."):
        start = len(rows)
        for lemma, tag, head, relation in parse_sentence(words[start:stop]):
            rows.append((lemma, tag, start + head, relation))
    lemmas, tags, heads, relations = map(list, zip(*rows, strict=True))
    entities = []
    for tag, group in groupby(tags):
        length = len(list(group))
        entities += ["B-ORG"] + ["I-ORG"] * (length - 1) if tag == "PROPN" else ["O"] * length
    spaces = [bool(token.whitespace_) for token in doc]
    annotations = {"lemmas": lemmas, "pos": tags, "heads": heads, "deps": relations}
    return Doc(doc.vocab, words, spaces, ents=entities, **annotations)


def write_parser(directory):
    """Write a spaCy model, which loads only in a process that has imported this module."""
    nlp = spacy.blank("en")
    nlp.add_pipe("toy_grammar")
    nlp.to_disk(directory)


class TextGenerator(random.Random):
    """A seeded generator of text in the toy grammar."""

    def generate_noun_phrase(self, head=None):
        adjective = self.choice(ADJECTIVES) if self.random() < 0.6 else ""
        determiner = self.choice(list_words("DET"))
        return f"{determiner} {head or f'{adjective} {self.choice(NOUNS)}'}"

    def generate_sentence(self, phrase=None):
        """Return the words of a random sentence that contains `phrase` verbatim."""
        is_pronoun = self.random() < 0.4
        subject = self.choice(list_words("PRON")) if is_pronoun else self.generate_noun_phrase()
        verb, direct_object = self.choice(list(LEMMA_BY_VERB)), self.generate_noun_phrase()
        oblique = f"{self.choice(PREPOSITIONS)} {self.generate_noun_phrase()}"
        adjunct = self.choice([oblique, oblique, self.choice(list_words("ADV"))])
        if phrase in VERBAL:
            verb, direct_object = phrase, ""
        elif phrase in PREPOSITIONALS:
            adjunct = f"{phrase} {self.choice([adjunct, ''])}"
        elif phrase:
            direct_object = phrase if phrase[0].isupper() else self.generate_noun_phrase(phrase)
        first, *rest = f"{subject} {verb} {direct_object} {adjunct} .".split()
        return [first.capitalize(), *rest]

    def generate_documents(self, phrases, filler_count):
        """Return three-sentence documents: a sentence per phrase, and `filler_count` with none."""
        contents = phrases + [None] * filler_count
        self.shuffle(contents)
        sentences = [format_sentence(self.generate_sentence(phrase)) for phrase in contents]
        return [" ".join(sentences[start : start + 3]) for start in range(0, len(sentences), 3)]


def format_sentence(words):
    return " ".join(words[:-1]) + "."


def find_positions(phrase, words):
    """Return the positions in `words` of the first occurrence of `phrase`."""
    phrase_words = phrase.split()
    length = len(phrase_words)
    start = next(i for i in range(len(words)) if words[i : i + length] == phrase_words)
    return range(start, start + length)


def write_text(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")


def write_table(path, **columns):
    write_text(path, pd.DataFrame(columns).to_csv(sep="\t", index=False))


def write_jsonl(path, texts):
    write_text(path, "".join(json.dumps({"text": text}) + "\n" for text in texts))


def write_corpora(directory, generator):
    phrases = IDIOMS * IDIOM_FREQUENCY + NAMES * NAME_FREQUENCY
    documents = generator.generate_documents(phrases, filler_count=1500)
    write_jsonl(directory / "corpus/news.jsonl", documents[::2])
    write_jsonl(directory / "corpus/books.jsonl", documents[1::2])
    paragraphs = generator.generate_documents((IDIOMS + PEOPLE) * 4, filler_count=60)
    write_text(directory / "demo/speech.txt", "\n\n".join(paragraphs))
    unrelated_text = "The fox saw a rope today. She sold the egg in a market."
    write_text(directory / "unrelated.txt", unrelated_text)


def write_held_out_corpora(directory, generator):
    """Write text that no trainer reads: new sentences for the known phrases, and a new domain."""
    documents = generator.generate_documents((IDIOMS + NAMES) * 5, filler_count=400)
    write_jsonl(directory / "general.jsonl", documents)
    documents = generator.generate_documents(HELD_OUT_TERMS * 6, filler_count=24)
    write_jsonl(directory / "baking.jsonl", documents)


def write_phrase_lists(directory):
    write_table(directory / "names/people.tsv", phrase=[*PEOPLE, "Nobody Atall"], label=1)
    write_table(directory / "names/titles.tsv", phrase=TITLES, label=1)
    write_table(directory / "one_name.tsv", phrase=["Alda Marrow"], label=1)
    write_table(directory / "idioms/listed.tsv", phrase=IDIOMS, label=1)
    write_table(directory / "wordnet.tsv", phrase=[*COMPOUNDS, "garden wall", *PEOPLE], pos="noun")
    write_table(
        directory / "collocations.tsv", function="Oper1", keyword=["scene"], collocate=["make"]
    )
    write_table(
        directory / "rated.tsv",
        phrase=COMPOUNDS + LITERAL_PHRASES,
        label=[1] * len(COMPOUNDS) + [0] * len(LITERAL_PHRASES),
        compositionality=[1 + row / 100 for row in range(len(COMPOUNDS))]
        + [4 + row / 100 for row in range(len(LITERAL_PHRASES))],
        matched_idiom=COMPOUNDS * 2,
    )
    write_table(directory / "compounds.tsv", phrase=["red tape", "garden wall"], label=[1, 0])
    # One occurs verbatim, one needs its slot filled, one needs a lemma, and one never occurs.
    write_table(
        directory / "coverage.tsv",
        phrase=["red tape", "took something", "kick the bucket", "spill the milk"],
    )
    triples = [lemmatize_phrase(phrase).split() for phrase in VERB_PREPOSITIONS]
    verbs, prepositions, nouns = zip(*triples, strict=True)
    write_table(
        directory / "triples.tsv", verb=verbs, preposition=prepositions, noun=nouns, noun_lemma=""
    )
    write_table(
        directory / "absent_triples.tsv", verb=["go"], preposition="to", noun="seed", noun_lemma=""
    )


def write_questions(directory):
    """Write list and factoid questions. No two true answers to a question share a word."""
    pairs = list(zip(PEOPLE, TITLES, strict=True))[:12]
    questions = [f"Who saw the {noun}?" for noun in NOUNS[: len(pairs)]]
    write_table(
        directory / "list_answers.tsv",
        phrase=[name for pair in pairs for name in pair],
        label=1,
        question=[question for question in questions for _ in range(2)],
        target="",
    )
    # For three questions in four, the system ranks a prefix of the true answer first.
    rows = []
    for question_id, (question, (_, title)) in enumerate(zip(questions, pairs, strict=True)):
        prefix, misspelling = title.rpartition(" ")[0], title[:-1] + "x"
        ranking = [prefix, title] if question_id % 4 else [title, misspelling]
        for rank, answer in enumerate(ranking, 1):
            rows.append((answer, int(answer == title), question, rank))
    columns = zip(("phrase", "label", "question", "rank"), zip(*rows, strict=True), strict=True)
    write_table(directory / "factoid_answers.tsv", **dict(columns))


def write_crossner(directory, generator, phrases):
    """Write CrossNER's layout, with one sentence per phrase in each file. Only NAMES are tagged."""
    write_text(directory / "LICENSE", "Made up.")
    for domain, split in product(("music", "politics"), ("train", "dev", "test")):
        lines = []
        for phrase in generator.sample(phrases, len(phrases)):
            words = generator.generate_sentence(phrase)
            first, *rest = find_positions(phrase, words)
            tags = {first: "B-misc"} | dict.fromkeys(rest, "I-misc") if phrase in NAMES else {}
            lines += [f"{word}\t{tags.get(position, 'O')}\n" for position, word in enumerate(words)]
            lines.append("\n")
        write_text(directory / domain / f"{split}.txt", "".join(lines))


def write_parseme(directory, generator):
    header = "# global.columns = ID FORM LEMMA UPOS XPOS FEATS HEAD DEPREL DEPS MISC PARSEME:MWE\n"
    frequencies = {"train": TRAINING_FREQUENCY, "test": 1}
    for language, (split, frequency) in product(("EN", "XX"), frequencies.items()):
        lines = [header]
        for phrase in (VERBAL + [None] * len(VERBAL)) * frequency:
            words, annotations = generator.generate_sentence(phrase), {}
            if phrase:
                first, *rest = find_positions(phrase, words)
                category = "VPC.full" if phrase in PHRASAL_VERBS else "VID"
                annotations = {first: f"1:{category}"} | dict.fromkeys(rest, "1")
            lines.append(f"# text = {' '.join(words)}\n")
            for position, (lemma, tag, head, relation) in enumerate(parse_sentence(words)):
                arc = (0, "root") if head == position else (head + 1, relation)
                annotation = annotations.get(position, "*")
                row = (
                    position + 1,
                    words[position],
                    lemma,
                    tag,
                    "_",
                    "_",
                    *arc,
                    "_",
                    "_",
                    annotation,
                )
                lines.append("\t".join(map(str, row)) + "\n")
            lines.append("\n")
        write_text(directory / language / f"{split}.cupt", "".join(lines))


def write_magpie(path, generator):
    """Write sentences in which compounds have their dictionary form, and verbs are inflected."""
    inflected = VERB_OBJECTS + PHRASAL_VERBS
    phrases = COMPOUNDS + inflected
    write_table(
        path,
        phrase=list(map(lemmatize_phrase, phrases)),
        usage="figurative",
        variant=["identical"] * len(COMPOUNDS) + ["inflection"] * len(inflected),
        sentence=[format_sentence(generator.generate_sentence(phrase)) for phrase in phrases],
    )


def write_acter(directory, generator):
    for domain, terms in TERMS.items():
        documents = generator.generate_documents(terms * 6, filler_count=24)
        for document_id, text in enumerate(documents):
            write_text(directory / f"en/{domain}/texts/{document_id}.txt", text)
        lines = (f"{term}\tSpecific_Term\n" for term in [*terms, domain])
        write_text(directory / f"en/{domain}/terms.tsv", "".join(lines))


def write_data_directory(directory):
    """Write the inputs of every kind of experiment into `directory`."""
    write_parser(directory / "parser")
    write_corpora(directory, TextGenerator(0))
    write_phrase_lists(directory)
    write_questions(directory)
    write_crossner(directory / "crossner", TextGenerator(1), NAMES)
    write_crossner(directory / "crossner_with_decoys", TextGenerator(1), NAMES + DECOYS)
    write_parseme(directory / "parseme", TextGenerator(2))
    write_magpie(directory / "magpie.tsv", TextGenerator(3))
    write_acter(directory / "acter", TextGenerator(4))
    write_held_out_corpora(directory / "held_out", TextGenerator(5))
