"""Find the occurrences that one row of `variants` or `collocates` counts, for `examples`."""

from typing import NamedTuple

import pandas as pd
import pyarrow.compute as pc

from hitcount.index import Index
from hitcount.search import PatternLocator
from mwedist.api.collocates import DEFAULT_WINDOW_SIZE
from mwedist.api.variants import DEFAULT_MAX_GAP, find_variants_by_gaps, find_variants_by_parse
from mwedist.concordance import collocations
from mwedist.syntax import resolve_headword


class RowOccurrences(NamedTuple):
    """The occurrences behind one row of a result."""

    spans: pd.DataFrame  # with the columns part, start and stop
    is_parsed: bool  # whether a part is a parse block; otherwise it is a shard


def find_variant_row_occurrences(index: Index, phrase: str, form: str) -> RowOccurrences:
    """Return the occurrences of `phrase` whose surface form is `form`, ignoring case."""
    if index.parses:
        tables, _ = find_variants_by_parse(index, phrase, index.language)
    else:
        tables, _ = find_variants_by_gaps(index, phrase, index.language, DEFAULT_MAX_GAP)
    matches_by_part = [
        table.filter(pc.equal(pc.utf8_lower(table["form"]), pc.utf8_lower(form))).to_pandas()
        for table in tables
    ]
    return RowOccurrences(_concat_parts(matches_by_part), bool(index.parses))


def find_collocate_row_occurrences(
    index: Index, word: str, collocate: str, relation: str | None
) -> RowOccurrences:
    """Return the occurrences of `word` with `collocate`, in `relation` if there is one."""
    if not index.parses or len(word.split()) > 1:
        locator = PatternLocator(index.parse_patterns([word], literal=True))
        pairs_by_shard = index.map_shards(
            collocations.find_collocate_pairs, locator, DEFAULT_WINDOW_SIZE, collocate
        )
        return RowOccurrences(_concat_parts(list(pairs_by_shard)), is_parsed=False)
    headword = resolve_headword(word.strip(), index)
    candidates, pairs = collocations.extract_relation_candidates(index.parses, headword, None)
    is_match = candidates["collocate"] == collocate
    if relation:
        is_match &= candidates["relation"] == relation
    return RowOccurrences(pairs[pairs["row"].isin(candidates.index[is_match])], is_parsed=True)


def _concat_parts(tables: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat([table.assign(part=part_id) for part_id, table in enumerate(tables)])
