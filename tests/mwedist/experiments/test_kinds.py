"""Every kind of experiment and trainer, on data whose answers are known by construction."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.metrics import average_precision_score

import mwedist
import tiny_data
from hitcount.errors import InputError
from hitcount.parallel import use_workers
from mwedist.config import CorpusConfig
from mwedist.counts.gather import gather_counts
from mwedist.datasets.catalog import compute_checksum
from mwedist.discovery.ngram_features import extract_ngram_candidates
from mwedist.discovery.ranker import (
    build_dependency_candidate_tables,
    compute_default_thresholds,
    compute_idiom_features_in_batches,
)
from mwedist.discovery.terms import extract_term_candidates
from mwedist.experiments.context import build_named_index, is_in_test_split
from mwedist.experiments.gold_data import read_crossner, to_documents
from mwedist.experiments.negatives import sample_boundary_examples
from mwedist.experiments.runner import EXPERIMENT_FUNCTIONS
from mwedist.experiments.tasks.name_lists import gather_sample_context_stats
from mwedist.experiments.tasks.verb_triples import _find_best_threshold
from mwedist.experiments.trainers.discovery import (
    _discover_phrase_keys,
    _iter_unpunctuated_examples,
)
from mwedist.experiments.trainers.names import _build_truecase_examples
from mwedist.features.completeness import compute_completeness_features
from mwedist.io.readers import to_string_array
from mwedist.models.classifier import PRETRAINED_DIRECTORY, Classifier, load_pretrained
from mwedist.ner.corpus_features import compute_name_features
from mwedist.ner.recognizer import compute_candidate_mask
from mwedist.ner.sentences import build_sentence_batch
from mwedist.ner.span_features import compute_span_logits, generate_candidate_spans
from tiny_data import (
    COMPOUNDS,
    DECOYS,
    HELD_OUT_TERMS,
    IDIOMS,
    LITERAL_PHRASES,
    NAMES,
    PEOPLE,
    PHRASAL_VERBS,
    PREPOSITIONALS,
    TERMS,
    VERB_OBJECTS,
    VERB_PREPOSITIONS,
    VERBAL,
    lemmatize_phrase,
)

PARSER = "data/parser"
DICTIONARY_INPUTS = {
    "wordnet": "wordnet.tsv",
    "idioms": "idioms/listed.tsv",
    "collocations": "collocations.tsv",
}
EVALUATION_INPUTS = {"chip": "rated.tsv", "compounds": "compounds.tsv"}
UNLISTED_ODDS = dict.fromkeys(
    ["phrase", "compound", "phrasal_verb", "verb_object", "verb_preposition", "prepositional"], 2
)
TERM_OPTIONS = {"parsers": {"en": PARSER}, "unlisted": {"term": 4.5}}

# By kind: the inputs other than the corpus, as paths in the data directory, and the options.
CONFIGS = {
    "ranking": ({"gold": "rated.tsv"}, {"group": "matched_idiom"}),
    "name_lists": ({"lists": "names"}, {"conditions": {"people": "farmer"}}),
    "corpus_size": ({"lists": "names"}, {"one_in": [4, 1]}),
    "list_answers": ({"gold": "list_answers.tsv"}, {}),
    "factoid_answers": ({"gold": "factoid_answers.tsv"}, {}),
    "complex_names": ({"crossner": "crossner"}, {"spacy": PARSER}),
    "verb_triples": ({"gold": "triples.tsv"}, {"parser": PARSER}),
    "idiom_coverage": ({"gold": "coverage.tsv"}, {}),
    "lists_by_kind": (DICTIONARY_INPUTS, {"parser": PARSER, "one_in": [4, 1]}),
    "term_extraction": ({"acter": "acter"}, TERM_OPTIONS),
    "parseme": ({"parseme": "parseme"}, {"parser": PARSER}),
    "magpie": ({"magpie": "magpie.tsv"}, {"parser": PARSER}),
    "completeness_model": (
        {"names": "names", "idioms": "idioms", **EVALUATION_INPUTS},
        {"one_in": [1]},
    ),
    # Without decoys, the shape model would pass no negative example on to the reranker.
    "names_model": ({"crossner": "crossner_with_decoys"}, {"one_in": [4, 1]}),
    "idiomaticity_model": (
        {"wordnet": "wordnet.tsv", "magpie": "magpie.tsv", "idioms": "idioms", **EVALUATION_INPUTS},
        {"parser": PARSER, "one_in": [1]},
    ),
    "discovery_models": (
        {"demo": "demo", **DICTIONARY_INPUTS},
        {"parser": PARSER, "spacy": PARSER, "sample": 4, "unlisted": UNLISTED_ODDS},
    ),
    "bare_model": ({"demo": "demo"}, {"sample": 4}),
    "terms_model": ({"acter": "acter"}, TERM_OPTIONS),
    "verbal_model": ({"sentences": "parseme/EN/train.cupt"}, {"parser": PARSER}),
}


@pytest.fixture(scope="module")
def shared_directory(tmp_path_factory):
    """One working directory for all tests, so that they share indexes."""
    directory = tmp_path_factory.mktemp("kinds")
    (directory / "data").mkdir()
    tiny_data.write_data_directory(directory / "data")
    return directory


@pytest.fixture(autouse=True)
def in_shared_directory(shared_directory, monkeypatch):
    monkeypatch.chdir(shared_directory)
    monkeypatch.setenv("XDG_CACHE_HOME", str(shared_directory / "cache"))


def run_kind(kind, inputs=None, on=None, **options):
    """Return the results by name. `inputs` and `options` override those in CONFIGS."""
    default_inputs, default_options = CONFIGS[kind]
    paths = {"corpus": "corpus"} | default_inputs | (inputs or {})
    input_configs = {
        name: {
            "path": path,
            "sha256": compute_checksum(Path.cwd() / "data" / path),
            "source": "the test",
        }
        for name, path in paths.items()
        if path
    }
    experiment = {"kind": kind, "title": kind, "inputs": input_configs}
    experiment["options"] = default_options | options
    Path(f"{kind}.yaml").write_text(yaml.dump({"experiment": experiment}))
    results = mwedist.run(f"{kind}.yaml", data="data", on=on, jobs=1)
    return dict(zip(results.result, results.measured, strict=True))


def build_held_out_index(name="general"):
    """Return a parsed index of text that no trainer reads."""
    path = Path(f"data/held_out/{name}.jsonl")
    with use_workers(1):  # the toy parser loads only in this process
        return build_named_index(path, CorpusConfig(parser=PARSER), f"held-out-{name}")


def assert_model_generalizes(name, features, labels):
    """Check that the trained model `name` has the pretrained one's schema, and ranks `labels`."""
    model = Classifier.from_file(f"build/models/{name}.json")
    actual, expected = model.model_dump(), load_pretrained(name).model_dump()
    assert list(actual["typical"]) == list(expected["typical"])
    assert actual["made_by"] == expected["made_by"]
    probabilities = model.predict(features.reindex(columns=list(actual["typical"])))
    base_rate = np.mean(labels)
    assert 0 < base_rate < 1
    # At least halfway from a random ranking to a perfect one.
    assert average_precision_score(labels, probabilities) > (base_rate + 1) / 2


def check_ranking(results):
    """Fixed compounds rank above random adjective-noun pairs."""
    assert results["labels / whole / chance / average_precision"] == 0.5
    assert results["labels / whole / med / coverage"] == 1
    assert results["labels / whole / med / average_precision"] > 0.95
    assert results["labels / second half / learned / average_precision"] > 0.95
    # The ratings measure literalness, so a positive correlation shows that they were inverted.
    assert results["ratings / whole / med / spearman"] > 0.7


def check_name_lists(results):
    """Each name that occurs ranks above its two negatives."""
    # The list of people has one more name, which never occurs.
    assert results["by list / with the document / whole / people / samples"] == 3 * len(PEOPLE)
    for counts in ("with the document", "without it"):
        overall = f"overall / {counts} / whole"
        assert results[f"{overall} / chance / average_precision"] == pytest.approx(1 / 3)
        assert results[f"{overall} / completeness / average_precision"] > 0.95
    # A name with a word added often occurs only in the sampled document.
    assert results["overall / with the document / whole / med / coverage"] == 1
    assert results["overall / without it / whole / med / coverage"] < 0.9


def check_corpus_size(results):
    """A quarter of the documents has about a quarter of the words."""
    sample, full = (f"by size / 1 in {one_in} / whole / completeness" for one_in in (4, 1))
    texts = pd.concat(pd.read_json(file, lines=True) for file in Path("data/corpus").iterdir()).text
    word_count = sum(len(text.split()) for text in texts)
    assert results[f"{full} / corpus_words"] == word_count
    assert results[f"{sample} / corpus_words"] == pytest.approx(word_count / 4, rel=0.15)
    assert results[f"{sample} / samples"] <= results[f"{full} / samples"] == 3 * len(NAMES)
    assert results[f"{sample} / average_precision"] > 0.8


def check_list_answers(results):
    """True answers absorb their noisy versions, but not each other."""
    assert results["merging / whole / default / groups"] == 24
    assert results["merging / whole / default / whole_survives"] == 1
    assert results["merging / whole / default / whole_is_sole_survivor"] > 0.9
    assert results["merging / whole / default / true_answers_merged"] == 0


def check_factoid_answers(results):
    """A complete answer outranks the prefix of it that the system ranked first."""
    assert results["answers / whole / the system's own order / first_is_accepted"] == 1 / 4
    assert results["answers / whole / default, blended / first_is_accepted"] == 1
    # Each prefix is merged, and those are three rows in eight.
    assert results["answers / whole / default / rows_merged"] == 3 / 8


def check_complex_names(results):
    """Capitalized runs find every person and split every title."""
    assert results["names / difficult / spaCy / n"] == results["names / easy / spaCy / n"] == 48
    for method in ("capitalised runs", "spaCy"):
        assert results[f"names / easy / {method} / f"] == 1
        assert results[f"names / difficult / {method} / f"] == 0
        # A person gives one correct span, and a title two false positives.
        assert results[f"names / all / {method} / precision"] == pytest.approx(1 / 3)
    for method in ("mwedist, default", "MWE++ (paper)", "LEX", "CRF, on train"):
        assert results[f"names / difficult / {method} / recall"] > 0.8
    assert results["names / lower-cased / mwedist, default / recall"] > 0.8


def check_verb_triples(results):
    """The thresholds select exactly the generated triples."""
    assert results["triples / whole / 0.1, 0.8, –, – / n"] == len(VERB_PREPOSITIONS)
    assert results["triples / whole / 0.1, 0.8, –, – / f"] == 1
    assert results["best triples / fall in love / count"] == tiny_data.IDIOM_FREQUENCY


def check_idiom_coverage(results):
    """Patterns and lemmas each find one more of the four idioms."""
    modes = "words", "words, with patterns", "lemmas", "lemmas, with patterns"
    actual = [results[f"coverage / {mode} / unseen"] for mode in modes]
    assert actual == [3 / 4, 2 / 4, 2 / 4, 1 / 4]


def check_lists_by_kind(results):
    """Each generated expression counts once, in the list of its kind."""
    entries_by_kind = {
        "compound": COMPOUNDS,
        "phrasal_verb": PHRASAL_VERBS,
        "verb_object": VERB_OBJECTS,
        "verb_preposition": VERB_PREPOSITIONS,
        "prepositional": PREPOSITIONALS,
    }
    for kind, entries in entries_by_kind.items():
        assert results[f"entries / {kind} / score / top_500"] == len(entries) / 500
    assert results["entries / no parse / frequency / top_500"] == len(IDIOMS) / 500


def check_term_extraction(results):
    """A model of one domain finds the terms of the other."""
    for grammar in ("parse", "no parse"):
        for reference in ("alone", "against"):
            # The gold lists also hold a single word, which must not count as missed.
            assert results[f"mean / en / {grammar} / {reference} / recall"] == 1
            assert results[f"mean / en / {grammar} / {reference} / average_precision"] == 1
    assert results["by domain / en / parse / sailing / alone / selected"] == len(TERMS["sailing"])
    assert results["by frequency / no parse / selected"] == len(TERMS["sailing"])


def check_parseme(results):
    """Expressions seen in training are found in each language."""
    for model in ("EN / trained", "EN / trained with an index", "XX / trained"):
        assert results[f"f1 / {model} / all"] == 1
    # The parser reproduces the file's trees exactly.
    gold_tree_f1 = results["f1 / EN / built in, on the file's trees / all"]
    assert results["f1 / EN / built in, on the parser's / all"] == gold_tree_f1 > 0
    assert not any(name.startswith("f1 / XX / built in") for name in results)


def check_magpie(results):
    """Inflected idioms are found only with lemmas or a parser."""
    assert results["magpie / as written / whole / found"] == 12 / 20
    assert results["magpie / as written / whole / of_varied"] == 0
    assert results["magpie / lemmas / whole / found"] == 1
    assert results["magpie / parser / whole / found"] == 1


def check_completeness_model(results):
    """Training uses only the tuning split, and no phrase of an evaluation set."""
    phrases = np.array([phrase for phrase in NAMES + IDIOMS if phrase not in COMPOUNDS])
    is_test = is_in_test_split(phrases)
    # Six samples per phrase, each with the phrase and two negatives.
    assert results["training fit / examples"] == sum(~is_test) * 6 * 3
    assert results["training fit / base_rate"] == pytest.approx(1 / 3)
    assert results["training fit / average_precision"] > 0.95

    index = build_held_out_index()
    samples = sample_boundary_examples(index, phrases[is_test].tolist(), seed=0)
    counts, _ = gather_counts(index, to_string_array(samples["phrase"]))
    stats = gather_sample_context_stats(index, samples, counts, exclude_document=False)
    assert_model_generalizes("completeness", compute_completeness_features(stats), samples["label"])


def check_names_model(results):
    """Training excludes the test sentences, on which all three models are checked."""
    # Two domains, each with a training and a development file.
    assert results["training / sentences"] == 2 * 2 * len(NAMES + DECOYS)
    weights = json.loads(Path("build/models/name-shapes.json").read_bytes())["weights"]
    assert weights["inner word0: of"] > 0  # as in "Duke of Orm"

    index, gold = build_held_out_index(), read_crossner(Path("data/crossner_with_decoys"), "test")
    sentences = build_sentence_batch(index, to_documents(gold))
    spans = generate_candidate_spans(sentences)
    entities = {(row, *span) for row, sentence in enumerate(gold) for span in sentence.entities}
    labels = pd.MultiIndex.from_frame(sentences.get_character_offsets(spans)).isin(entities)
    logits = compute_span_logits(sentences, spans, weights)
    assert average_precision_score(labels, logits) > 0.9
    mask = compute_candidate_mask(sentences, spans, logits)
    features = compute_name_features(sentences, spans.take(mask), logits[mask])
    assert_model_generalizes("names", features, labels[mask])
    assert_model_generalizes("name-case", *_build_truecase_examples(index, to_documents(gold)))


def check_idiomaticity_model(results):
    """Training excludes the compounds, which are in an evaluation set."""
    idiom_count = results["training fit / examples"] * results["training fit / base_rate"]
    assert idiom_count == pytest.approx(len(IDIOMS) - len(COMPOUNDS))
    assert results["training fit / average_precision"] > 0.9

    phrases = pd.Series(COMPOUNDS + LITERAL_PHRASES)
    # The phrases are what is held out. The features need the full corpus's frequencies.
    index = build_named_index(Path("data/corpus"), CorpusConfig(), "full-corpus")
    features = compute_idiom_features_in_batches(index, phrases)
    assert_model_generalizes("idiomaticity", features, phrases.isin(COMPOUNDS))


def check_discovery_models(results):
    """The models learn dictionary entries, and the names that the toy recognizer tags."""
    for model in ("phrases", "constructions", "names"):
        assert 0 < results[f"training fit / {model} / base_rate"] < 0.8
        assert results[f"training fit / {model} / average_precision"] > 0.9

    index = build_held_out_index()
    thresholds = compute_default_thresholds(index, False)
    ngrams = extract_ngram_candidates(index, thresholds)
    phrases, is_name = ngrams.table["phrase"], ngrams.table["kind"] == "name"
    for name, mask, positives in (("phrases", ~is_name, IDIOMS), ("names", is_name, PEOPLE)):
        labels = phrases[mask].isin(positives)
        assert_model_generalizes(f"discovery-{name}", ngrams.features[mask], labels)
    table, features, _ = build_dependency_candidate_tables(index, thresholds)
    assert_model_generalizes("discovery-constructions", features, table["form"].isin(IDIOMS))


def check_bare_model(results):
    """Without capitals or punctuation, the model selects what is selected with them."""
    assert 0 < results["training fit / base_rate"] < 0.5
    assert results["training fit / average_precision"] > 0.9

    index = build_held_out_index()
    examples = pd.concat(_iter_unpunctuated_examples(index, _discover_phrase_keys(index)))
    assert_model_generalizes("bare", examples, examples["label"])


def check_terms_model(results):
    """The model finds the terms of a domain that it was not trained on."""
    assert 0 < results["training fit / base_rate"] < 0.5
    assert results["training fit / average_precision"] > 0.9

    index = build_held_out_index("baking")
    table, features = extract_term_candidates(index, compute_default_thresholds(index, True), None)
    assert_model_generalizes("terms", features, table["phrase"].isin(HELD_OUT_TERMS))


def check_verbal_model(results):
    """The tagger learns each expression from both gold and predicted trees."""
    assert results["held out / all / gold"] == 2 * tiny_data.TRAINING_FREQUENCY * len(VERBAL)
    assert results["held out / all / f1"] == 1
    model_path = Path("build/models/verbal-en.json")
    model = json.loads(model_path.read_bytes())
    pretrained = json.loads((PRETRAINED_DIRECTORY / "verbal-en.json").read_bytes())
    lexicon = {entry["phrase"] for entry in model["known"].values()}
    assert lexicon == set(map(lemmatize_phrase, VERBAL))
    assert list(model["judge"]["typical"]) == list(pretrained["judge"]["typical"])

    test_path = Path("data/parseme/EN/test.cupt")
    mwedist.mark(test_path, model=model_path, out="marked.cupt")
    scores = mwedist.evaluate("marked.cupt", gold=test_path).set_index("subset")
    assert scores.loc["all", "f1"] == 1


RESULT_CHECKS = {
    "ranking": check_ranking,
    "name_lists": check_name_lists,
    "corpus_size": check_corpus_size,
    "list_answers": check_list_answers,
    "factoid_answers": check_factoid_answers,
    "complex_names": check_complex_names,
    "verb_triples": check_verb_triples,
    "idiom_coverage": check_idiom_coverage,
    "lists_by_kind": check_lists_by_kind,
    "term_extraction": check_term_extraction,
    "parseme": check_parseme,
    "magpie": check_magpie,
    "completeness_model": check_completeness_model,
    "names_model": check_names_model,
    "idiomaticity_model": check_idiomaticity_model,
    "discovery_models": check_discovery_models,
    "bare_model": check_bare_model,
    "terms_model": check_terms_model,
    "verbal_model": check_verbal_model,
}


@pytest.mark.parametrize("kind", EXPERIMENT_FUNCTIONS)
def test_run_every_kind_gives_results_known_by_construction(kind):
    RESULT_CHECKS[kind](run_kind(kind))


def test_run_verb_triples_without_gold_only_counts_triples():
    results = run_kind("verb_triples", {"gold": None})
    assert results["totals / selected"] == len(VERB_PREPOSITIONS)


def test_run_verb_triples_on_user_index_needs_parse_and_gives_same_results(build_index):
    index_directory = build_index(Path("data/corpus")).directory
    with pytest.raises(InputError, match="needs an index with a parse"):
        run_kind("verb_triples", on=index_directory)
    mwedist.parse(index_directory, PARSER, jobs=1)
    assert run_kind("verb_triples", on=index_directory) == run_kind("verb_triples")
    signature = mwedist.run("verb_triples.yaml", data="data", on=index_directory).attrs["signature"]
    assert signature["fingerprint"] == mwedist.Index(index_directory).fingerprint


@pytest.mark.parametrize(
    ("scores", "labels", "expected"),
    [
        ([3, 2, 2, 2, 2, 2, 1], [1, 1, 0, 0, 0, 0, 0], 3),  # tied rows are selected together
        ([4, 3, 2, 1], [1, 0, 1, 0], 2),
    ],
)
def test_find_best_threshold_maximizes_f1(scores, labels, expected):
    assert _find_best_threshold(np.array(scores, float), np.array(labels, bool)) == expected


def test_run_magpie_without_parser_reports_no_parser_results():
    assert not any(" / parser / " in name for name in run_kind("magpie", parser=""))


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        ("ranking", "no phrase of .* occurs"),
        ("name_lists", "too few of the listed names"),
        ("corpus_size", "too few of the listed names"),
        ("list_answers", "no answer of several words occurs"),
        ("idiomaticity_model", "no listed idiom occurs"),
    ],
)
def test_run_corpus_without_gold_phrases_is_rejected(kind, message):
    with pytest.raises(InputError, match=message):
        run_kind(kind, {"corpus": "unrelated.txt"}, one_in=[1])


def test_run_corpus_size_sample_without_names_is_omitted(caplog):
    results = run_kind("corpus_size", {"lists": "one_name.tsv"}, one_in=[64, 1])
    assert all(name.startswith("by size / 1 in 1 /") for name in results)
    assert "Left out" in caplog.text


@pytest.mark.parametrize(
    ("kind", "inputs", "options", "message"),
    [
        ("verb_triples", {}, {"parser": ""}, "must be parsed"),
        ("lists_by_kind", {}, {"parser": ""}, "needs a parse"),
        ("idiomaticity_model", {}, {"parser": ""}, "needs a parse"),
        ("discovery_models", {}, {"parser": ""}, "needs a parse"),
        ("discovery_models", {}, {"unlisted": {"phrase": 2}}, '"unlisted" needs .* compound'),
        ("terms_model", {}, {"unlisted": {}}, '"unlisted" needs .* term'),
        ("terms_model", {}, {"parsers": {}}, '"parsers" needs a spaCy model for en'),
        ("ranking", {}, {"group": "absent"}, 'no "absent" column'),
        ("list_answers", {"gold": "factoid_answers.tsv"}, {}, 'no "target" column'),
        ("factoid_answers", {"gold": "list_answers.tsv"}, {}, 'no "rank" column'),
        ("magpie", {"magpie": "rated.tsv"}, {}, 'no "variant" column'),
        ("verb_triples", {"gold": "absent_triples.tsv"}, {}, "too few of the dictionary's"),
        ("names_model", {"crossner": "parseme"}, {}, "each with train.txt and dev.txt"),
        ("parseme", {"parseme": "crossner"}, {}, "must hold test.cupt"),
    ],
)
def test_run_incomplete_config_reports_what_is_missing(kind, inputs, options, message):
    with pytest.raises(InputError, match=message):
        run_kind(kind, inputs, **options)
