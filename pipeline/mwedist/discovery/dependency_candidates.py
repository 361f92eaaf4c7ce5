"""Extract and count candidates in a dependency parse, pooling all their forms and word orders.

A candidate's `key` is a hash of its kind, head and dependent. The feature names in this module are
stored in the pretrained models.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hitcount import parallel
from hitcount.arrays import FloatArray, IntArray, RaggedArray
from hitcount.hashing import combine_hashes
from hitcount.index import Index
from hitcount.parser import DependencyTrees, LabelColumn, ParseBlock
from mwedist.discovery.constructions import (
    MAX_CONSTRUCTION_TOKENS,
    ConstructionOccurrences,
    ExpressionKind,
    hash_token_spans,
    is_possessive,
    iter_construction_occurrences,
    sum_over_spans,
)
from mwedist.discovery.ngram_miner import FrequencyThresholds
from mwedist.measures.counts import CountUnit, PartCounts, PhraseCounts
from mwedist.syntax import DETERMINER_RELATIONS, MODIFIER_RELATIONS

_EXPRESSION_KINDS = list(ExpressionKind)
_CAPITALIZED_NOUN_LANGUAGES = ("de", "lb")
_POSSESSIVE_PLACEHOLDERS = {"en": "one's "}
_MERGE_BATCH_SIZE = 16  # blocks
# The occurrence columns whose variation within a candidate is a feature.
_VARIATION_COLUMNS = (
    "shape",
    "form",
    "determiner",
    "head_form",
    "object",
    "word_before",
    "word_after",
)
_MIN_SEPARATED_RATIO = 0.05  # of a phrasal verb's occurrences; fewer are parser errors
# Rows of the count matrices.
_DOCUMENTS, _OCCURRENCES, _DOCUMENTS_WITH_ALL_LEMMAS = 0, 1, 2


@dataclass(frozen=True)
class DependencyCandidates:
    """Candidates from a parse. The `row` of an occurrence is an index label of `table`."""

    table: pd.DataFrame  # columns: key, frequency, kind
    features: pd.DataFrame
    occurrences: pd.DataFrame  # from _compute_occurrence_features, with each one's `block_id`


class GroupModes(NamedTuple):
    """The value with the most weight in each group. Ties do not depend on the input order."""

    member_indices: IntArray  # of one member that has the value
    weights: FloatArray  # summed over the members that have it
    distinct_counts: IntArray


def compute_group_modes(
    group_ids: IntArray, values: IntArray, weights: FloatArray | None = None
) -> GroupModes:
    """Return the weighted mode of the 32-bit `values` per group. Group ids start at 0."""
    pairs, first_indices, pair_ids = np.unique(
        group_ids.astype(np.int64) << 32 | values, return_index=True, return_inverse=True
    )
    pair_weights = RaggedArray.from_row_ids(
        pairs >> 32, np.bincount(pair_ids, weights), group_ids.max(initial=-1) + 1
    )
    modes = pair_weights.argmax()
    return GroupModes(first_indices[modes], pair_weights.values[modes], pair_weights.lengths)


def get_verb_checked_parses(index: Index) -> list[ParseBlock]:
    """Return the parse blocks of `index`, with verb lemma correction enabled."""
    return [parse.with_verb_lemma_correction() for parse in index.parses]


def build_canonical_tokens(
    trees: DependencyTrees, language: str | None, replace_possessives: bool = True
) -> LabelColumn:
    """Return each token with its trailing space, and without a sentence-initial capital.

    With `replace_possessives`, a possessive becomes the language's placeholder, such as "one's".
    """
    surface_forms, form_count = trees.surface_form, len(trees.surface_form.values)
    codes = surface_forms.codes.astype(np.int32)
    initial_rows = trees.sentence_starts[:-1]
    keeps_capital = trees.pos.is_in("propn", rows=initial_rows)
    if language in _CAPITALIZED_NOUN_LANGUAGES:
        keeps_capital = keeps_capital | trees.pos.is_in("noun", rows=initial_rows)
    codes[initial_rows[~keeps_capital]] += form_count
    if replace_possessives and language in _POSSESSIVE_PLACEHOLDERS:
        codes[is_possessive(trees)] = 2 * form_count
    placeholder = pa.array([_POSSESSIVE_PLACEHOLDERS.get(language or "", "")])
    values = [surface_forms.values, pc.utf8_lower(surface_forms.values), placeholder]
    return LabelColumn(codes, pa.concat_arrays(values))


def extract_dependency_candidates(
    parses: list[ParseBlock], thresholds: FrequencyThresholds
) -> DependencyCandidates:
    """Return the candidates in `parses` that meet `thresholds`, with features and occurrences."""
    table, lemma_counts = _count_all_candidates(parses)
    word_count = sum(parse.word_count for parse in parses)
    table = table.join(_compute_association_features(table, word_count))
    table = table[
        (table["frequency"] >= thresholds.min_frequency)
        & (table["documents"] >= thresholds.min_documents)
    ].reset_index(drop=True)
    tasks = [(parse, pd.Index(table["key"])) for parse in parses]
    block_tables = parallel.run_tasks(
        _compute_occurrence_features, tasks, "Reading the parse", use_threads=True
    )
    occurrences = pd.concat(
        [block.assign(block_id=np.int32(block_id)) for block_id, block in enumerate(block_tables)],
        ignore_index=True,
    )
    # Sorting by context breaks ties the same way in any document order.
    occurrences = occurrences.take(np.argsort(occurrences["context_hash"], kind="stable"))
    features = _aggregate_features(table, occurrences, lemma_counts)
    kind_names = pd.array([kind.value for kind in _EXPRESSION_KINDS], "str")
    kinds = pd.Series(kind_names.take(table["kind"].to_numpy()))
    is_valid = (kinds != ExpressionKind.PHRASAL_VERB) | (
        features["separated"] >= _MIN_SEPARATED_RATIO
    )
    table = table[["key", "frequency"]].assign(kind=kinds)
    return DependencyCandidates(table[is_valid], features[is_valid], occurrences)


def _compute_candidate_keys(occurrences: ConstructionOccurrences) -> IntArray:
    kind_ids = np.full(len(occurrences.head_hash), _EXPRESSION_KINDS.index(occurrences.kind))
    return combine_hashes(kind_ids, occurrences.head_hash, occurrences.dependent_hash)


def _count_all_candidates(parses: list[ParseBlock]) -> tuple[pd.DataFrame, pd.Series]:
    """Return the sums of `_count_block_candidates` over `parses`."""
    tables: list[pd.DataFrame] = []
    lemma_counts = pd.Series(index=np.zeros(0, np.uint64), dtype=float)
    for block_table, block_lemma_counts in parallel.run_tasks(
        _count_block_candidates, [(parse,) for parse in parses], "Counting", use_threads=True
    ):
        tables.append(block_table)
        lemma_counts = lemma_counts.add(block_lemma_counts, fill_value=0)
        # Merging early bounds memory, since most of a block's candidates occur in others too.
        if len(tables) > _MERGE_BATCH_SIZE and len(tables[0]) < sum(map(len, tables[1:])):
            tables = [_merge_count_tables(tables)]
    return _merge_count_tables(tables), lemma_counts


def _count_block_candidates(parse: ParseBlock) -> tuple[pd.DataFrame, pd.Series]:
    """Return each candidate's frequency and document count, and each lemma hash's frequency."""
    trees, batches = parse.load_trees(), []
    for batch in iter_construction_occurrences(trees):
        hashes = {
            "key": _compute_candidate_keys(batch),
            "head": batch.head_hash,
            "dependent": batch.dependent_hash,
        }
        kind_id = np.int8(_EXPRESSION_KINDS.index(batch.kind))
        document_ids = trees.document_ids[trees.sentence_ids[batch.core]]
        batches.append(pd.DataFrame(hashes).assign(kind=kind_id, document=document_ids))
    occurrences = pd.concat(batches, ignore_index=True)
    keys = occurrences["key"].to_numpy()
    candidate_ids, _ = pd.factorize(keys)
    key_document_hashes = combine_hashes(keys, occurrences["document"].to_numpy())
    is_first_in_document = ~pd.Series(key_document_hashes).duplicated()
    table = occurrences.drop_duplicates("key").drop(columns="document")
    table = table.assign(
        frequency=np.bincount(candidate_ids),
        documents=np.bincount(candidate_ids[is_first_in_document]),
    )
    return table, pd.Series(trees.lemma.get_hashes()).value_counts(sort=False)


def _merge_count_tables(tables: list[pd.DataFrame]) -> pd.DataFrame:
    aggregations = {
        "head": "first",
        "dependent": "first",
        "kind": "first",
        "frequency": "sum",
        "documents": "sum",
    }
    return pd.concat(tables).groupby("key", as_index=False).agg(aggregations)


def _compute_association_features(table: pd.DataFrame, word_count: int) -> pd.DataFrame:
    """Return the association between head and dependent, within each kind of construction."""
    frequencies, kind_ids = table["frequency"].to_numpy(), table["kind"].to_numpy()
    columns = {}
    expected_frequencies = 1 / np.bincount(kind_ids, frequencies)[kind_ids]
    for component in ("head", "dependent"):
        component_ids, _ = pd.factorize(combine_hashes(kind_ids, table[component].to_numpy()))
        marginals = np.bincount(component_ids, frequencies)[component_ids]
        partner_counts = np.bincount(component_ids)[component_ids]
        columns[f"of_{component}"] = np.log2(frequencies / (marginals + 1))
        columns[f"{component}_openness"] = partner_counts / (marginals + 1)
        columns[f"{component}_rate"] = np.log2(marginals * 1e6 / word_count)
        expected_frequencies = expected_frequencies * marginals
    return pd.DataFrame(columns | {"pmi": np.log2(frequencies / expected_frequencies)})


def _find_candidate_occurrences(trees: DependencyTrees, keys: pd.Index) -> pd.DataFrame:
    """Return a row per occurrence of one of `keys`. Its `row` is the key's position in `keys`."""
    batches = []
    for batch in iter_construction_occurrences(trees):
        rows = keys.get_indexer(pd.Index(_compute_candidate_keys(batch)))
        columns = {
            "row": rows,
            "verb": batch.verb,
            "core": batch.core,
            "start": batch.start,
            "stop": batch.stop,
        }
        selected = {name: values[rows >= 0].astype(np.int32) for name, values in columns.items()}
        batches.append(pd.DataFrame(selected))
    return pd.concat(batches, ignore_index=True)


def _compute_occurrence_features(parse: ParseBlock, keys: pd.Index) -> pd.DataFrame:
    """Return the occurrences of `keys`, each with its extent, context hashes and Boolean flags.

    `first` and `last` are inclusive, and cover the verb and its particle too.
    """
    trees = parse.load_trees()
    table = _find_candidate_occurrences(trees, keys)
    verbs, cores, starts, stops = table[["verb", "core", "start", "stop"]].to_numpy().T
    heads = np.where(verbs < 0, cores, verbs)
    particles = np.where(trees.particle_rows[heads] < 0, heads, trees.particle_rows[heads])
    first_rows = np.minimum.reduce([starts, heads, particles])
    last_rows = np.maximum.reduce([stops - 1, heads, particles])
    sentence_ids = trees.sentence_ids[cores]

    canonical_tokens = build_canonical_tokens(trees, parse.language)
    surface_tokens = build_canonical_tokens(trees, parse.language, replace_possessives=False)
    form_hashes, lemma_hashes = trees.form.get_hashes(), trees.lemma.get_hashes()
    is_punctuation, possessive_mask = trees.pos.is_in("punct"), is_possessive(trees)
    is_capitalized = canonical_tokens.matches_regex(r"^\p{Lu}")

    neighbor_hashes, is_boundary = {}, {}
    for offset in (-2, -1, 1, 2):
        edge_rows = last_rows if offset > 0 else first_rows
        neighbors = _mask_outside_sentence(trees, edge_rows + offset, sentence_ids)
        neighbor_hashes[offset] = np.where(neighbors < 0, 0, form_hashes[neighbors])
        is_boundary[offset] = (neighbors < 0) | is_punctuation[neighbors]
    next_rows = _mask_outside_sentence(trees, stops, sentence_ids)

    determiners = trees.find_first_children(trees.relation.is_in(*DETERMINER_RELATIONS))[cores]
    determiner_hashes = np.where(possessive_mask[determiners], 2, lemma_hashes[determiners])
    is_modifier = trees.relation.is_in(*MODIFIER_RELATIONS)
    modifier_counts = np.bincount(trees.head[is_modifier], minlength=len(form_hashes))[cores]
    inner_modifier_counts = sum_over_spans(is_modifier, starts, stops) - is_modifier[cores]
    objects = trees.find_first_children(trees.relation.is_in("obj"))[heads]
    has_other_object = (
        (verbs >= 0) & (objects >= 0) & (objects != cores) & trees.pos.is_in("noun", rows=objects)
    )
    token_counts = stops - starts + (verbs >= 0) + ((particles != heads) & (particles != cores))
    expected_capitals = is_capitalized[cores] * (parse.language in _CAPITALIZED_NOUN_LANGUAGES)
    form_stops = np.minimum(last_rows + 1, first_rows + 2 * MAX_CONSTRUCTION_TOKENS)

    hashes = {
        "shape": hash_token_spans(_hash_trimmed_tokens(canonical_tokens), starts, stops),
        "form": hash_token_spans(_hash_trimmed_tokens(surface_tokens), first_rows, form_stops),
        "context_hash": combine_hashes(*neighbor_hashes.values()),
        "word_before": np.where(is_boundary[-1], 0, neighbor_hashes[-1]),
        "word_after": np.where(is_boundary[1], 0, neighbor_hashes[1]),
        "determiner": np.where(determiners < 0, 1, determiner_hashes),
        "head_form": form_hashes[heads],
        "object": np.where(has_other_object, form_hashes[objects], 0),
    }
    flags = {
        "punctuation_before": is_boundary[-1],
        "punctuation_after": is_boundary[1],
        "preposition_after": (next_rows >= 0) & trees.pos.is_in("adp", rows=next_rows),
        "bare": determiners < 0,
        "owned": (determiners >= 0) & possessive_mask[determiners],
        "uninflected": form_hashes[cores] == lemma_hashes[cores],
        "modified_inside": inner_modifier_counts > 0,
        "modified_outside": modifier_counts > inner_modifier_counts,
        "modifies": trees.relation.is_in("compound", "amod", "nummod", rows=cores),
        "of_a_noun": trees.relation.is_in("nmod", rows=cores),
        "passive": trees.relation.is_in("nsubj:pass", rows=cores),
        "parsed_as_fixed": trees.relation.is_in("fixed", "xcomp", "compound:prt", rows=cores),
        "has_object": objects >= 0,
        "unbroken": last_rows - first_rows < token_counts,
        "separated": particles != heads,
        "has_capital": sum_over_spans(is_capitalized, starts, stops) > expected_capitals,
        "all_nouns": sum_over_spans(trees.pos.is_in("noun"), starts, stops) == stops - starts,
        "has_preposition": sum_over_spans(trees.pos.is_in("adp"), starts, stops) > 0,
        "participle": trees.features.matches_regex("verbform=(?:part|ger)", heads),
        "copular": trees.pos.is_in("aux", rows=heads),
    }
    return table.assign(
        first=first_rows,
        last=last_rows,
        sentence_length=np.diff(trees.sentence_starts)[sentence_ids].astype(np.int32),
        head_lemma=lemma_hashes[heads],
        core_lemma=lemma_hashes[cores],
        **{name: _fold_to_32_bits(values) for name, values in hashes.items()},
        **flags,
    )


def _fold_to_32_bits(hashes: IntArray) -> IntArray:
    return np.asarray(hashes ^ hashes >> np.uint64(32)).astype(np.uint32)


def _hash_trimmed_tokens(tokens: LabelColumn) -> IntArray:
    return LabelColumn(tokens.codes, pc.utf8_rtrim_whitespace(tokens.values)).get_hashes()


def _mask_outside_sentence(
    trees: DependencyTrees, rows: IntArray, sentence_ids: IntArray
) -> IntArray:
    """Return `rows`, with -1 for each that is outside its sentence."""
    starts, stops = trees.sentence_starts[sentence_ids], trees.sentence_starts[sentence_ids + 1]
    return np.where((rows >= starts) & (rows < stops), rows, -1)


def _aggregate_features(
    table: pd.DataFrame, occurrences: pd.DataFrame, lemma_counts: pd.Series
) -> pd.DataFrame:
    """Return the association features in `table`, and aggregates of each row's `occurrences`."""
    rows, frequencies = occurrences["row"].to_numpy(), table["frequency"].to_numpy()
    smoothed_frequencies, word_count = frequencies + 0.5, lemma_counts.sum()
    context_hashes = occurrences["context_hash"].to_numpy()
    context_counts = compute_group_modes(rows, context_hashes).distinct_counts
    columns = {
        "evidence": context_counts,
        "rate": np.log2(context_counts * 1e6 / word_count),
        "settings": context_counts / smoothed_frequencies,
    }
    for kind_id, kind in enumerate(_EXPRESSION_KINDS):
        if kind not in (ExpressionKind.NAME, ExpressionKind.PHRASE):
            columns[kind.value] = table["kind"].to_numpy() == kind_id
    for name in occurrences.select_dtypes(bool):
        columns[str(name)] = np.bincount(rows, occurrences[name]) / smoothed_frequencies
    for name in _VARIATION_COLUMNS:
        hashes = occurrences[name].to_numpy()
        # A hash of 0 stands for punctuation or for no word, and has no weight.
        modes = compute_group_modes(rows, hashes, (hashes != 0).astype(float))
        columns[f"same_{name}"] = modes.weights / smoothed_frequencies
        columns[f"{name}_variety"] = modes.distinct_counts / smoothed_frequencies
    core_span_lengths = occurrences["stop"] - occurrences["start"]
    full_span_lengths = occurrences["last"] - occurrences["first"] + 1
    columns["tokens"] = np.bincount(rows, core_span_lengths) / frequencies
    columns["span"] = np.bincount(rows, full_span_lengths) / frequencies
    for name in ("head_lemma", "core_lemma"):
        mean_counts = np.bincount(rows, lemma_counts.reindex(occurrences[name])) / frequencies
        columns[f"of_{name}"] = np.log2(frequencies / (mean_counts + 1))
        columns[f"{name}_rate"] = np.log2(mean_counts * 1e6 / word_count)
    return table.loc[:, "of_head":].assign(**columns).astype(np.float32)


def count_dependency_candidates(index: Index, candidates: pd.DataFrame) -> PhraseCounts:
    """Return the counts of `candidates` in the parse of `index`, with `lemmas` as their words.

    Only a candidate of two lemmas has a prefix and a suffix.
    """
    parses = get_verb_checked_parses(index)
    lemma_lists = pc.split_pattern(pa.array(candidates["lemmas"].tolist(), pa.large_string()), "\t")
    lemmas = lemma_lists.flatten().dictionary_encode()
    lemma_ids = RaggedArray(lemmas.indices.to_numpy(), lemma_lists.offsets.to_numpy().astype(int))
    keys = pd.Index(candidates["key"].to_numpy(np.uint64))
    candidate_counts = np.zeros((3, len(keys)), int)
    lemma_counts = np.zeros((2, len(lemmas.dictionary)), int)
    document_count = 0
    tasks = [(parse, keys, lemmas.dictionary, lemma_ids) for parse in parses]
    for block_candidate_counts, block_lemma_counts, block_document_count in parallel.run_tasks(
        _count_keys_and_lemmas, tasks, use_threads=True
    ):
        candidate_counts += block_candidate_counts
        lemma_counts += block_lemma_counts
        document_count += block_document_count

    def build_part_counts(unit: CountUnit, corpus_size: int, count_row: int) -> PartCounts:
        word_counts, is_pair = lemma_ids.map_values(lemma_counts[count_row]), lemma_ids.lengths == 2
        prefix_counts, suffix_counts = (
            RaggedArray.from_matrix(word_counts.get_column(column)[:, None]).filter_values(is_pair)
            for column in (0, 1)
        )
        phrase_counts = candidate_counts[count_row]
        return PartCounts(
            unit, corpus_size, phrase_counts, word_counts, prefix_counts, suffix_counts
        )

    word_count = max(sum(parse.word_count for parse in parses), 1)
    return PhraseCounts(
        np.full(len(keys), document_count),
        candidate_counts[_DOCUMENTS],
        candidate_counts[_DOCUMENTS_WITH_ALL_LEMMAS],
        build_part_counts(CountUnit.DOCUMENTS, document_count, _DOCUMENTS),
        build_part_counts(CountUnit.OCCURRENCES, word_count, _OCCURRENCES),
    )


def _count_keys_and_lemmas(
    parse: ParseBlock, keys: pd.Index, lemmas: pa.Array, lemma_ids: RaggedArray
) -> tuple[IntArray, IntArray, int]:
    """Return the count matrices of `keys` and of `lemmas` in `parse`, and its document count."""
    trees = parse.load_trees()
    distinct_documents, sentence_documents = np.unique(trees.document_ids, return_inverse=True)
    token_documents = sentence_documents[trees.sentence_ids]
    document_count = len(distinct_documents)
    lemma_ids_by_code = pc.index_in(trees.lemma.values, lemmas).fill_null(-1).to_numpy()
    lemma_counts, lemma_bitsets = _build_document_bitsets(
        lemma_ids_by_code[trees.lemma.codes], token_documents, len(lemmas), document_count
    )
    batches = list(iter_construction_occurrences(trees))
    occurrence_keys = np.concatenate([_compute_candidate_keys(batch) for batch in batches])
    occurrence_documents = token_documents[np.concatenate([batch.core for batch in batches])]
    key_counts, key_bitsets = _build_document_bitsets(
        keys.get_indexer(pd.Index(occurrence_keys)), occurrence_documents, len(keys), document_count
    )
    joint_bitsets = np.bitwise_and.reduceat(lemma_bitsets[lemma_ids.values], lemma_ids.starts[:-1])
    # "opgeven" is an occurrence of "geven" and "op", although it has neither lemma.
    joint_counts = np.bitwise_count(joint_bitsets | key_bitsets).sum(axis=1, dtype=int)
    return np.vstack([key_counts, joint_counts]), lemma_counts, document_count


def _build_document_bitsets(
    term_ids: IntArray, document_ids: IntArray, term_count: int, document_count: int
) -> tuple[IntArray, IntArray]:
    """Return the terms' count matrix and a document bitset per term. Negative ids are skipped."""
    is_known = term_ids >= 0
    term_ids, document_ids = term_ids[is_known].astype(int), document_ids[is_known]
    bitset_width = document_count // 64 + 1
    flat_bitsets = np.zeros(term_count * bitset_width, np.uint64)
    document_bits = np.uint64(1) << (document_ids % 64).astype(np.uint64)
    np.bitwise_or.at(flat_bitsets, term_ids * bitset_width + document_ids // 64, document_bits)
    bitsets = flat_bitsets.reshape(term_count, bitset_width)
    document_counts = np.bitwise_count(bitsets).sum(axis=1, dtype=int)
    occurrence_counts = np.bincount(term_ids, minlength=term_count)
    return np.array([document_counts, occurrence_counts]), bitsets
