"""Count and locate phrases and patterns, with Lucene or with a scan of the stored tokens."""

from hitcount.search.counts import QueryBatch, QueryCounts
from hitcount.search.locator import PatternLocator
from hitcount.search.patterns import PatternBatch, measure_pattern_expansions
from hitcount.search.sampler import OccurrenceSampler, compute_sample_rates
from hitcount.search.scan import find_occurrences
from hitcount.search.trie import PhraseTrie

__all__ = [
    "OccurrenceSampler",
    "PatternBatch",
    "PatternLocator",
    "PhraseTrie",
    "QueryBatch",
    "QueryCounts",
    "compute_sample_rates",
    "find_occurrences",
    "measure_pattern_expansions",
]
