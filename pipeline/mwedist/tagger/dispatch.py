"""Choose how expressions are found: by a lexicon, a model, or a lexicon filtered by a model."""

from dataclasses import dataclass
from typing import Self

from hitcount.errors import Command, InputError, Message, Option
from hitcount.index import Index
from mwedist.matcher.batches import DocumentBatch
from mwedist.matcher.lexicon import VariantMatcher
from mwedist.matcher.phrase import ExactMatcher, Lexicon, find_disjoint_exact_matches
from mwedist.models.classifier import ModelLike
from mwedist.spans import ExpressionSpans
from mwedist.tagger.model import TaggerModel, load_pretrained_tagger

_PARSE_HINT = Message(
    "Give a treebank, or a parser such as ", Option("parser", "en_core_web_sm"), "."
)


@dataclass(frozen=True)
class ExpressionFinder:
    """Finds the expressions in a `DocumentBatch` with a matcher, a model, or both."""

    matcher: ExactMatcher | VariantMatcher | None
    model: TaggerModel | None = None
    index: Index | None = None

    @classmethod
    def from_options(
        cls,
        lexicon: Lexicon | None,
        model: ModelLike | None,
        index: Index | None,
        language: str | None,
        is_parsed: bool,
        match_inflections: bool = False,
        patterns: bool = False,
    ) -> Self:
        """Validate the options of `mark`, and return the finder that they select."""
        if model is not None and not is_parsed:
            problem = Message(Option("model"), " needs a parse.")
            raise InputError(problem, parameter="model", value=model, hint=_PARSE_HINT)
        tagger = None if model is None else TaggerModel.from_model_like(model)
        if tagger and tagger.uses_corpus and not index:
            raise InputError(
                "this model was trained with corpus evidence.",
                parameter="index",
                hint=Message("Give ", Option("index"), " again."),
            )

        if lexicon:
            lexicon = lexicon.deduplicate()
            if not (is_parsed or match_inflections or patterns):
                return cls(ExactMatcher.from_phrases(lexicon.phrases, lexicon.priorities))
            matcher = VariantMatcher.from_lexicon(lexicon, language, match_inflections, is_parsed)
            return cls(matcher, tagger, index)

        if not is_parsed:
            raise InputError(
                Message("give a list with ", Option("phrases"), "."),
                parameter="phrases",
                hint=Message("Without one, ", Command("mark"), " needs a parse. ", _PARSE_HINT),
            )
        if not (tagger := tagger or load_pretrained_tagger(language)):
            hint = Message(
                "Give ",
                Option("phrases"),
                " or ",
                Option("model"),
                ", or name the language with ",
                Option("lemmas"),
                ".",
            )
            problem = Message(f'only English has a built-in model, and this text is "{language}".')
            raise InputError(problem, parameter="model", hint=hint)
        return cls(None, tagger, index)

    @property
    def is_exact(self) -> bool:
        """Whether phrases are matched exactly, so that every span is contiguous."""
        return isinstance(self.matcher, ExactMatcher)

    def __call__(self, batch: DocumentBatch) -> ExpressionSpans:
        """Return the expressions as rows of `batch.trees`, or without trees as token positions."""
        if isinstance(self.matcher, ExactMatcher):
            return find_disjoint_exact_matches(batch.tokens, batch.is_wrapped, self.matcher)
        if self.matcher and batch.trees is None:
            return self.matcher.find_in_text(batch.tokens, batch.is_wrapped)
        assert batch.trees
        if self.matcher:
            matches = self.matcher.find_in_trees(batch.trees, batch.tokens, batch.is_wrapped)
            if self.model:
                return self.model.filter_lexicon_matches(batch.trees, matches, self.index)
            return matches
        assert self.model
        return self.model.find_expressions(batch.trees, self.index)
