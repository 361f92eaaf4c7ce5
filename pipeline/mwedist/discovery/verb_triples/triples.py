"""Build the table of triples from parses: count, cluster, measure, select and describe them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from hitcount import parallel
from hitcount.arrays import BoolArray, IntArray
from hitcount.errors import InputError, Message, Option, log
from hitcount.parser import ParseBlock, attach_particle
from mwedist.discovery.verb_triples import noun_clusters, preferences
from mwedist.discovery.verb_triples.extraction import TripleExtraction, extract_triples
from mwedist.measures.similarity import compute_ppmi, find_nearest_neighbors

TRIPLE_COLUMNS = ["verb", "preposition", "noun"]
PREFERENCE_COLUMNS = ["s_vn", "r_vn", "s_nv", "r_nv"]  # each has a threshold
_NOUNS_PER_CLUSTER = 10
_NEIGHBOR_COUNT = 20
_MAX_CLUSTER_MATES = 12
_TARGET_EXAMPLE_WORDS = 12
_DEFAULT_MIN_COUNT = 5
_MIN_RESULT_ROWS = 100  # the default minimum count is lowered to retain this many triples


@dataclass(frozen=True)
class TripleMatrixSizes:
    """Upper limits on the matrices' dimensions, and the requested number of noun clusters."""

    max_verbs: int
    max_nouns: int
    max_relations: int
    dimension_count: int
    cluster_count: int


def compute_triple_measures(
    blocks: Sequence[ParseBlock],
    sizes: TripleMatrixSizes,
    is_verb_final: bool,
    known_clusters: pd.Series | None,
    seed: int,
) -> tuple[pd.DataFrame, pd.Series, pd.DataFrame]:
    """Return the measures of each triple in the matrix, each noun's cluster, and the occurrences.

    `known_clusters`, indexed by noun, replaces clustering and excludes all other nouns.
    """
    tasks = [(block,) for block in blocks]
    extractions = list(parallel.run_tasks(extract_triples, tasks, "Extracting", use_threads=True))
    occurrences = _concatenate_occurrences(extractions, is_verb_final)
    if known_clusters is not None:
        occurrences = occurrences[occurrences["noun"].isin(known_clusters.index)]
    nouns = _select_most_frequent(occurrences["noun"], sizes.max_nouns)
    occurrences = _assign_matrix_cells(occurrences, nouns, sizes.max_verbs)
    if known_clusters is None:
        cluster_count = _choose_cluster_count(len(nouns), sizes.cluster_count)
    elif len(nouns) < 2:
        raise InputError(
            Message(Option("read_clusters"), " lists fewer than two of the corpus's nouns."),
            parameter="read_clusters",
        )

    relation_counts = noun_clusters.build_noun_relation_matrix(
        extractions, nouns, sizes.max_relations
    )
    vectors = noun_clusters.compute_random_index_vectors(
        compute_ppmi(relation_counts), sizes.dimension_count, seed
    )
    if known_clusters is None:
        clusters = pd.Series(noun_clusters.cluster_nouns(vectors, cluster_count, seed), nouns)
    else:
        clusters = known_clusters[nouns]
    neighbors = find_nearest_neighbors(vectors, _NEIGHBOR_COUNT)
    return _build_measure_table(occurrences, clusters, neighbors), clusters, occurrences


def is_above_thresholds(table: pd.DataFrame, thresholds: Sequence[float | None]) -> BoolArray:
    """Return whether each row exceeds `thresholds`, one or None for each preference column."""
    lower_bounds = [-np.inf if threshold is None else threshold for threshold in thresholds]
    return np.asarray((table[PREFERENCE_COLUMNS] > lower_bounds).all(axis=1))


def compute_default_min_count(counts: pd.Series) -> int:
    """Return the default `min_count`, lowered with a warning if few of `counts` reach it."""
    min_count = int(min(_DEFAULT_MIN_COUNT, counts.nlargest(_MIN_RESULT_ROWS).min()))
    if min_count < _DEFAULT_MIN_COUNT:
        cause = f"Few triples occur {_DEFAULT_MIN_COUNT} times, so "
        log.warning(Message(cause, Option("min_count"), f" is {min_count}."))
    return min_count


def add_triple_descriptions(
    table: pd.DataFrame,
    clusters: pd.Series,
    occurrences: pd.DataFrame,
    blocks: Sequence[ParseBlock],
    is_verb_final: bool,
) -> pd.DataFrame:
    """Return `table` with each triple's most frequent form, an example, and its cluster mates."""
    occurrences = occurrences[occurrences["triple_id"].isin(table.index)]
    ranked = occurrences.assign(
        form_penalty=-occurrences.groupby(["triple_id", "phrase"])["triple_id"].transform("size"),
        length_penalty=(occurrences["sentence_length"] - _TARGET_EXAMPLE_WORDS).abs(),
    )
    ranked = ranked.sort_values(["form_penalty", "length_penalty"], kind="stable")
    best = ranked.drop_duplicates("triple_id").set_index("triple_id")
    first_column, second_column = ("phrase", "verb") if is_verb_final else ("verb", "phrase")
    return table.assign(
        form=best[first_column] + " " + best[second_column],
        example=_read_examples(best, blocks),
        cluster_mates=pd.array(_format_cluster_mates(table, clusters), "str"),
    )


def build_triple_explanation(table: pd.DataFrame, clusters: pd.Series, triple: str) -> pd.DataFrame:
    """Return the preferences of `triple`, then of its verb with each of its cluster mates."""
    words = triple.lower().split()
    if len(words) < 3:
        problem = Message(
            Option("explain"),
            f' takes a verb, a preposition and a noun, as in "vallen in smaak", got "{triple}".',
        )
        raise InputError(problem, parameter="explain", value=triple)
    noun, frame = words[-1], " ".join(words[:-1])
    frame_rows = table[table["verb"] + " " + table["preposition"] == frame].set_index("noun")
    if noun not in frame_rows.index:
        raise InputError(
            f'"{triple}" is not among the triples.',
            parameter="explain",
            value=triple,
            hint="Give each word in its dictionary form.",
        )
    verb, preposition = frame_rows[["verb", "preposition"]].iloc[0]
    cluster_mates = clusters.index[clusters == clusters[noun]].drop(noun)
    rows = frame_rows[["count", *PREFERENCE_COLUMNS]].reindex([noun, *cluster_mates], fill_value=0)
    rows["selected"] = frame_rows["selected"].reindex(rows.index, fill_value=False)
    rows = rows.rename_axis("noun").reset_index().assign(verb=verb, preposition=preposition)
    return rows[[*TRIPLE_COLUMNS, "count", *PREFERENCE_COLUMNS, "selected"]]


def _concatenate_occurrences(
    extractions: Sequence[TripleExtraction], is_verb_final: bool
) -> pd.DataFrame:
    """Return all occurrences, each with its block's index and its particle joined to its verb."""
    tables = [extraction.occurrences for extraction in extractions]
    occurrences: pd.DataFrame = pa.concat_tables(tables).to_pandas()
    return occurrences.assign(
        block_index=np.repeat(np.arange(len(tables)), [len(table) for table in tables]),
        verb=_join_particles(occurrences["verb"], occurrences["particle"], is_verb_final),
    )


def _join_particles(verbs: pd.Series, particles: pd.Series, is_verb_final: bool) -> pd.Series:
    def join_particle(verb: str, particle: str) -> str:
        if "_" in verb.strip("_"):  # a treebank's lemma may include the particle: "op_gaan"
            return verb.replace("_", "" if is_verb_final else " ")
        return attach_particle(particle, verb) if is_verb_final else f"{verb} {particle}".rstrip()

    codes, pairs = pd.factorize(verbs + "\t" + particles)
    joined = pd.array([join_particle(*pair.rsplit("\t", 1)) for pair in pairs], "str")
    return pd.Series(joined.take(codes), verbs.index)


def _select_most_frequent(values: pd.Series, max_size: int) -> pd.Index:
    """Return up to `max_size` distinct `values` by descending count, with ties in sorted order."""
    counts = values.value_counts().sort_index()
    return counts.sort_values(ascending=False, kind="stable").index[:max_size]


def _assign_matrix_cells(
    occurrences: pd.DataFrame, nouns: pd.Index, max_verbs: int
) -> pd.DataFrame:
    """Return the occurrences of `nouns` with the most frequent verbs, with their cells' ids."""
    frames = occurrences["verb"] + "\t" + occurrences["preposition"]
    occurrences = occurrences.assign(
        verb_id=_select_most_frequent(frames, max_verbs).get_indexer(pd.Index(frames)),
        noun_id=nouns.get_indexer(pd.Index(occurrences["noun"])),
    )
    occurrences = occurrences[(occurrences["verb_id"] >= 0) & (occurrences["noun_id"] >= 0)]
    return occurrences.assign(triple_id=occurrences.groupby(["verb_id", "noun_id"]).ngroup())


def _choose_cluster_count(noun_count: int, requested_count: int) -> int:
    """Return `requested_count`, or fewer if there are too few nouns per cluster."""
    min_nouns_per_cluster = 2 if requested_count < 1000 else _NOUNS_PER_CLUSTER
    if noun_count >= requested_count * min_nouns_per_cluster:
        return requested_count
    cluster_count = noun_count // _NOUNS_PER_CLUSTER
    if cluster_count < min(requested_count, 2):
        raise InputError(
            f"the corpus is too small to cluster: {noun_count} nouns occur in a verb's "
            f"prepositional phrase, and {2 * _NOUNS_PER_CLUSTER} are needed.",
            parameter="clusters",
            value=requested_count,
            hint=Message("Add text, or lower ", Option("clusters"), "."),
        )
    log.warning(
        f"The corpus has {noun_count:,} nouns, so they form {cluster_count} clusters, "
        f"not {requested_count:,}."
    )
    return cluster_count


def _build_measure_table(
    occurrences: pd.DataFrame, clusters: pd.Series, neighbors: IntArray
) -> pd.DataFrame:
    """Return the measures of each triple, indexed by triple id."""
    triple_ids = occurrences["triple_id"].to_numpy()
    cells = occurrences.drop_duplicates("triple_id").sort_values("triple_id", ignore_index=True)
    verb_ids, noun_ids = cells["verb_id"].to_numpy(), cells["noun_id"].to_numpy()
    counts = np.bincount(triple_ids)
    table = cells[TRIPLE_COLUMNS].assign(count=counts, cluster=clusters.to_numpy()[noun_ids])
    noun_cluster_ids = pd.factorize(clusters)[0]
    table = table.join(
        preferences.compute_selectional_preferences(verb_ids, noun_ids, counts, noun_cluster_ids)
    )
    for column, values in (
        ("fixed_determiner", occurrences["determiner"]),
        ("fixed_number", occurrences["number"]),
    ):
        table[column] = preferences.compute_triple_fixedness(triple_ids, values)
    for column, mask in (
        ("fixed_modifiers", ~occurrences["is_modified"]),
        ("adjacency", occurrences["is_adjacent"]),
        ("parsed_as_fixed", occurrences["is_fixed"]),
    ):
        table[column] = preferences.compute_smoothed_true_ratio(triple_ids, mask)
    table["substitutability"] = preferences.compute_noun_substitutability(
        verb_ids, noun_ids, counts, neighbors
    )
    table.insert(list(table).index("mi"), "score", preferences.compute_triple_scores(table))
    return table


def _read_examples(occurrences: pd.DataFrame, blocks: Sequence[ParseBlock]) -> pd.Series:
    """Return the sentence of each occurrence."""
    groups = [group for _, group in occurrences.groupby("block_index")]
    tasks = [
        (blocks[group["block_index"].iloc[0]], group["sentence_id"].to_numpy()) for group in groups
    ]
    results = parallel.run_tasks(_read_sentences, tasks, use_threads=True)
    examples = pd.Series(index=occurrences.index, dtype="str")
    for group, sentences in zip(groups, results, strict=True):
        examples.loc[group.index] = sentences.to_pylist()
    return examples


def _read_sentences(block: ParseBlock, sentence_ids: IntArray) -> pa.Array:
    return block.load_trees().get_sentence_texts(sentence_ids)


def _format_cluster_mates(table: pd.DataFrame, clusters: pd.Series) -> list[str]:
    """Return, per row, the most frequent other nouns in its cluster, separated by commas."""
    nouns_by_cluster = {
        cluster: group.index[: _MAX_CLUSTER_MATES + 1].tolist()
        for cluster, group in clusters.groupby(clusters)
    }
    return [
        ", ".join([mate for mate in nouns_by_cluster[cluster] if mate != noun][:_MAX_CLUSTER_MATES])
        for noun, cluster in zip(table["noun"], table["cluster"], strict=True)
    ]
