"""`discover`: find and rank the expressions or terms of a corpus."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from hitcount.errors import InputError, Message, Option, log, validate_range
from hitcount.index import Index, WhereConditions
from hitcount.parallel import use_workers
from hitcount.readers import PathLike, normalize_column_name
from mwedist.api.index import IndexLike, open_index
from mwedist.api.output import build_signature, prepare_output_path, write_result
from mwedist.api.parse import require_parse_signature
from mwedist.counts.columns import compute_count_columns
from mwedist.counts.gather import PhrasesLike, validate_conditions
from mwedist.counts.prior import load_prior
from mwedist.discovery.constructions import ExpressionKind
from mwedist.discovery.dependency_candidates import count_dependency_candidates
from mwedist.discovery.ngram_miner import FrequencyThresholds
from mwedist.discovery.ranker import (
    NGRAM_KINDS,
    CandidateFilter,
    compute_contrast_penalty,
    compute_default_thresholds,
    count_candidates,
    count_surface_forms,
    discover_expressions,
    get_candidate_surface_forms,
    is_dependency_candidate,
    sort_candidates_by_score,
)
from mwedist.discovery.terms import discover_terms
from mwedist.features.thesaurus import load_thesaurus
from mwedist.measures.association import compute_keyness_columns
from mwedist.measures.counts import CountUnit
from mwedist.schema import get_signature_options
from mwedist.scorer import (
    PhraseScorer,
    choose_field_column_name,
    iter_subcorpora,
    list_field_values,
)

_KEYNESS_THRESHOLD = 6.63  # log-likelihood for p < .01
# Memory relative to a phrase of a user's list: discovered phrases share most of their subphrases.
_CANDIDATE_COST = 0.45
_TRAILING_COLUMNS = [
    *("df_against", "log_ratio", "keyness"),
    *("score", "selected", "kind", "form", "example"),
]


def discover(
    index: IndexLike,
    *,
    kind: str | Sequence[str] | None = None,
    containing: str | None = None,
    terms: bool = False,
    min_documents: int | None = None,
    given: PhrasesLike | None = None,
    where: WhereConditions | None = None,
    by: str | None = None,
    against: IndexLike | None = None,
    top: int | None = None,
    contexts: bool = False,
    out: PathLike | None = None,
    jobs: int | None = None,
) -> pd.DataFrame:
    """Find a corpus's expressions: phrases of 2 to 6 words, and constructions in its parse.

    Args:
        index: An index directory, or an open `Index`.
        kind: The kinds to keep: name or phrase, and with a parse also compound, phrasal_verb,
            verb_object, verb_preposition or prepositional. By default, all.
        containing: Keep only the expressions with some form of this word.
        terms: Rank the terminology of a specialized corpus instead.
        min_documents: The minimum number of documents and of occurrences. By default 5, but fewer
            in a small corpus and more in a very large one. With `terms`, the default is one
            document, and one occurrence per 500,000 words.
        given: Phrases that define a topic. The expressions of documents with all of them are
            favored.
        where: Conditions on metadata fields, such as "year>=1990", that select a subcorpus.
        by: A metadata field. The result has the expressions typical of each of its values.
        against: A reference index. The expressions that it lacks are favored.
        top: The number of rows to return; with `by`, for each value. By default, all.
        contexts: Add idiomaticity, completeness and the other scores that read the text.
        out: A file to write the result to, in the format that its suffix names.
        jobs: The number of workers. By default, one per core.

    Returns:
        A row per expression, best first: `phrase`, the columns of `score`, then `score` (in
        log-odds), `selected` (a score above 0) and `kind`; with a parse, also `form` and `example`.

    Raises:
        InputError: An argument is invalid, `kind` needs a parse that the index lacks, or no
            document contains the `given` phrases.
    """
    index = open_index(index, jobs, where)
    reference = None if against is None else open_index(against, jobs)
    output_path = prepare_output_path(out, [reference], index)
    validate_range("min_documents", min_documents, 1)
    validate_range("top", top, 1)
    if min_documents is None:
        thresholds = compute_default_thresholds(index, terms)
    else:
        thresholds = FrequencyThresholds(min_documents, min_documents)
    given, kinds = validate_conditions(given), _parse_kinds(kind)
    if by:
        list_field_values(index, by)  # rejects too many values before the corpus is mined
    parse_options = require_parse_signature(index) if index.parses or kinds - NGRAM_KINDS else {}
    with use_workers(jobs):
        topic = index.filter_by_phrases(given) if given else None
        candidate_filter = CandidateFilter(index, kinds or set(ExpressionKind), containing)
        if terms:
            candidates = candidate_filter.filter_rows(discover_terms(index, thresholds, reference))
        else:
            candidates = discover_expressions(index, thresholds, candidate_filter)
        if topic:
            candidates = _filter_by_topic(candidates, index, topic, thresholds)
        thesaurus = load_thesaurus(index) if contexts else None
        scorer = PhraseScorer(
            index,
            load_prior(index),
            given,
            given_any=[],
            patterns=False,
            thesaurus=thesaurus,
            unit=CountUnit.OCCURRENCES,
        )
        if by:
            table = _rank_by_field(candidates, scorer, by, reference, top)
        else:
            if reference:
                candidates = _compare_with_reference(candidates, index, reference, terms)
            table = _add_score_columns(sort_candidates_by_score(candidates)[:top], scorer)
    if table.empty and thresholds.min_frequency > 1:
        log.warning(Message("Nothing was found. Try a lower ", Option("min_documents"), "."))
    elif table.empty:
        log.warning("Nothing was found.")
    signature = build_signature(
        "discover",
        index,
        **_build_filter_options(kinds, containing),
        terms=terms,
        min_documents=thresholds.min_documents,
        min_frequency=thresholds.min_frequency,
        given=given,
        against=reference and reference.fingerprint,
        top=top,
        by=by,
        contexts=contexts,
        **parse_options,
    )
    return write_result(table, signature, output_path, index)


def filter_discovery_result(
    result: pd.DataFrame, index: Index, kind: str | None, containing: str | None
) -> pd.DataFrame:
    """Return the rows of an unfiltered `result` that match `kind` and `containing`, re-signed."""
    kinds = _parse_kinds(kind or None)
    table = CandidateFilter(index, kinds or set(ExpressionKind), containing).filter_rows(result)
    options = get_signature_options(result) | _build_filter_options(kinds, containing)
    return write_result(table, build_signature("discover", index, **options), None)


def _build_filter_options(kinds: set[ExpressionKind], containing: str | None) -> dict[str, object]:
    return {"kind": sorted(kind.value for kind in kinds), "containing": containing}


def _parse_kinds(kind: str | Sequence[str] | None) -> set[ExpressionKind]:
    """Parse kind names, which may be comma-separated, hyphenated or plural."""
    arguments = [kind] if isinstance(kind, str) else kind or []
    kinds = set()
    for name in (name for argument in arguments for name in argument.split(",")):
        normalized_name = normalize_column_name(name.replace("-", " ")).removesuffix("s")
        if normalized_name not in ExpressionKind:
            hint = f"Use {', '.join(ExpressionKind)}."
            raise InputError(f'unknown kind "{name}".', parameter="kind", value=name, hint=hint)
        kinds.add(ExpressionKind(normalized_name))
    return kinds


def _filter_by_topic(
    candidates: pd.DataFrame, index: Index, topic: Index, thresholds: FrequencyThresholds
) -> pd.DataFrame:
    """Keep the candidates that are frequent in `topic`, and penalize those frequent elsewhere."""
    forms = index.tokenize(get_candidate_surface_forms(candidates))
    topic_counts = count_candidates(topic, candidates, forms)
    rest_counts = count_candidates(index, candidates, forms).subtract(topic_counts)
    scores = candidates["score"] - compute_contrast_penalty(topic_counts, rest_counts)
    has_enough_documents = topic_counts.document_counts >= thresholds.min_documents
    has_enough_occurrences = topic_counts.occurrence_counts >= thresholds.min_frequency
    return candidates.assign(score=scores)[has_enough_documents & has_enough_occurrences]


def _compare_with_reference(
    candidates: pd.DataFrame, index: Index, reference: Index, terms: bool
) -> pd.DataFrame:
    """Add keyness against `reference`, by surface form, since it may have no parse."""
    forms = get_candidate_surface_forms(candidates)
    counts = count_surface_forms(index, index.tokenize(forms))
    reference_counts = count_surface_forms(reference, reference.tokenize(forms))
    keyness_columns = compute_keyness_columns(
        counts.occurrence_counts,
        index.word_count,
        reference_counts.occurrence_counts,
        reference.word_count,
    )
    # Term scores already account for the reference corpus.
    penalty = 0 if terms else compute_contrast_penalty(counts, reference_counts)
    return candidates.assign(
        df_against=reference_counts.document_counts,
        **keyness_columns,
        score=candidates["score"] - penalty,
    )


def _rank_by_field(
    candidates: pd.DataFrame,
    scorer: PhraseScorer,
    field: str,
    reference: Index | None,
    top: int | None,
) -> pd.DataFrame:
    """Return, per value of `field`, the candidates that are significantly more frequent in it."""
    index = scorer.index
    surface_forms = get_candidate_surface_forms(candidates)
    forms = index.tokenize(surface_forms)
    if reference:
        total_counts = count_surface_forms(reference, reference.tokenize(surface_forms))
    else:
        total_counts = count_candidates(index, candidates, forms)
    tables = []
    for value, subcorpus in iter_subcorpora(index, field):
        if reference:
            counts, rest_counts = count_surface_forms(subcorpus, forms), total_counts
        else:
            counts = count_candidates(subcorpus, candidates, forms)
            rest_counts = total_counts.subtract(counts)
        keyness_columns = compute_keyness_columns(
            counts.occurrence_counts,
            counts.corpus_word_counts,
            rest_counts.occurrence_counts,
            rest_counts.corpus_word_counts,
        )
        scores = candidates["score"] - compute_contrast_penalty(counts, rest_counts)
        rows = candidates.assign(**keyness_columns, score=scores)
        is_significant = rows["keyness"] >= _KEYNESS_THRESHOLD
        has_enough_documents = counts.document_counts >= min(2, subcorpus.document_count)
        best_rows = sort_candidates_by_score(rows[is_significant & has_enough_documents])[:top]
        table = _add_score_columns(best_rows, scorer.with_index(subcorpus))
        table.insert(0, choose_field_column_name(index, field, table.columns), value)
        tables.append(table)
    return pd.concat(tables, ignore_index=True)


def _add_score_columns(candidates: pd.DataFrame, scorer: PhraseScorer) -> pd.DataFrame:
    """Add the columns of `score`. A dependency candidate's counts pool all its surface forms."""
    row_costs = np.full(len(candidates), _CANDIDATE_COST if scorer.thesaurus is None else 1)
    rows = {"phrase": get_candidate_surface_forms(candidates)}
    scores = pd.DataFrame(scorer.score_in_batches(rows, row_costs), copy=False)
    is_from_parse = is_dependency_candidate(candidates)
    if is_from_parse.any():
        counts = count_dependency_candidates(scorer.index, candidates[is_from_parse])
        count_columns = compute_count_columns(counts, scorer.prior, scorer.unit)
        pooled_scores = pd.DataFrame(count_columns, candidates.index[is_from_parse])
        pooled_scores = pooled_scores.join(scores.drop(columns=pooled_scores.columns))
        scores = pd.concat([scores[~is_from_parse], pooled_scores]).sort_index()
    if "idiomaticity" in candidates and "idiomaticity" not in scores:
        scores["idiomaticity"] = candidates["idiomaticity"]
    candidates = candidates.assign(selected=candidates["score"] > 0)
    return pd.concat([candidates["phrase"], scores, candidates.filter(_TRAILING_COLUMNS)], axis=1)
