import pyarrow as pa

from hitcount.parser import convert_to_ud


def test_convert_to_ud_unknown_scheme_returns_its_labels():
    columns = {name: ["_", "_"] for name in ("lemma", "pos", "features")}
    words = pa.table(columns | {"relation": ["Pred", "Atr"], "to_head": [0, -1]})
    _, unknown_labels = convert_to_ud(words)
    assert unknown_labels == {"pred", "atr"}
