import pytest

from hitcount.parser import resolve_parser


@pytest.mark.parametrize("is_parsed", [False, True])
def test_component_reloaded_from_disk_sets_spans_and_parts(locate_spacy_model, tmp_path, is_parsed):
    spacy = pytest.importorskip("spacy")
    if is_parsed:
        model_name, _ = resolve_parser(locate_spacy_model("en_core_web_sm"))
        nlp = spacy.load(model_name)
    else:
        nlp = spacy.blank("en")
    nlp.add_pipe("mwedist", config={"phrases": ["give up", "red tape"]})
    nlp.to_disk(tmp_path)
    _, doc = spacy.load(tmp_path).pipe(["", "He gave it up for less red tape."])
    assert [(span.text, span.label_) for span in doc.spans["mwe"]] == [
        ("gave it up", "give up"),
        ("red tape", "red tape"),
    ]
    assert [(span.text, span.id_) for span in doc.spans["mwe_parts"]] == [
        ("gave", "0"),
        ("up", "0"),
        ("red tape", "1"),
    ]
    assert not nlp("Nothing here.").spans["mwe"]
