"""The spaCy entry point. spaCy imports it for every pipeline, so its own imports are deferred."""

from typing import Any

from spacy.language import Language


@Language.factory(
    "mwedist",
    default_config={"phrases": None, "model": None, "exact": False, "spans_key": "mwe"},
    assigns=["doc.spans"],
)
def make_component(
    nlp: Language,
    name: str,
    phrases: list[str] | str | None,
    model: str | None,
    exact: bool,
    spans_key: str,
) -> Any:
    """Return the component that `nlp.add_pipe("mwedist")` adds."""
    from mwedist.pipelines.spacy_component import Component

    return Component(nlp, phrases, model, exact, spans_key)
