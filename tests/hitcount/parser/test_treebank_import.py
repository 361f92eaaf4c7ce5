import conllu as reference_conllu
import numpy as np
import pyarrow as pa
import pytest

import mwedist
from hitcount.errors import InputError
from hitcount.readers import conllu

# Comments, a multiword token, an empty node and SpaceAfter, with spaces for the tabs.
SYNTHETIC_TREEBANK = """\
# newdoc id = first
# sent_id = 1
# text = Sie wohnt im Haus.
1 Sie sie PRON _ Case=Nom|Number=Sing 2 nsubj _ _
2 wohnt wohnen VERB _ _ 0 root _ _
3-4 im _ _ _ _ _ _ _ _
3 in in ADP _ _ 5 case _ _
4 dem der DET _ _ 5 det _ _
5 Haus Haus NOUN _ _ 2 obl _ SpaceAfter=No
6 . . PUNCT _ _ 2 punct _ _

# sent_id = 2
# text = Jörg mag Tee, Ann #1
1 Jörg Jörg PROPN _ _ 2 nsubj _ _
2 mag mögen VERB _ _ 0 root _ _
3 Tee Tee NOUN _ _ 2 obj _ SpaceAfter=No
4 , , PUNCT _ _ 5 punct _ _
5 Ann Ann PROPN _ _ 2 conj _ _
5.1 mag mögen VERB _ _ _ _ 2:conj _
6 # # SYM _ _ 5 orphan _ SpaceAfter=No
7 1 1 NUM _ _ 6 nummod _ _

"""


@pytest.fixture(params=["synthetic", "en_ewt-ud-dev.conllu", "nl_alpino-ud-dev.conllu"])
def treebank_path(request, tmp_path):
    """A treebank of more than 5,000 lines."""
    if request.param != "synthetic":
        return request.getfixturevalue("data_directory") / "corpora/ud" / request.param
    lines = SYNTHETIC_TREEBANK.splitlines(keepends=True)
    text = "".join(line if line.startswith("#") else line.replace(" ", "\t") for line in lines)
    path = tmp_path / "synthetic.conllu"
    path.write_text(text * 300, "utf-8")
    return path


def test_read_conllu_chunks_several_chunks_match_conllu_package(treebank_path, monkeypatch):
    monkeypatch.setattr(conllu, "_MAX_CHUNK_LINES", 5000)
    sentences = reference_conllu.parse(treebank_path.read_text("utf-8"))
    expected = [word for sentence in sentences for word in sentence if isinstance(word["id"], int)]
    batches = [chunk.to_parse_batch() for chunk in conllu.read_conllu_chunks(treebank_path, None)]
    actual = pa.Table.from_batches(batches).to_pandas()
    assert len(batches) > 1
    assert list(actual["form"]) == [word["form"] for word in expected]
    assert list(actual["to_head"]) == [
        word["head"] - word["id"] if word["head"] else 0 for word in expected
    ]
    actual_texts = actual["written"].groupby(actual["opens"].cumsum()).sum().str.split()
    assert list(actual_texts) == [sentence.metadata["text"].split() for sentence in sentences]


def test_import_dropped_and_unparsed_sentences_keep_parses_aligned(
    build_index, write_treebank, tiny_shards, caplog
):
    sentences = [f"cut//VERB/0/root tape{index % 150}/tape/NOUN/1/obj" for index in range(200)]
    source = write_treebank(
        [
            "# newdoc id = first",
            "no//X/_/_ parse//X/_/_",
            *sentences[:3],
            "# newdoc id = rest",
            *sentences[3:],
        ]
    )
    index = build_index(source, dedupe=True, split="line")
    actual = []
    for block in index.parses:
        trees = block.load_trees()
        actual += trees.get_sentence_texts(np.unique(trees.sentence_ids)).to_pylist()
    assert actual == [f"cut tape{suffix}" for suffix in range(150)]
    assert "no parse: 1" in caplog.text
    assert mwedist.collocates("cut", index, where="id=first").frequency[0] == 3


def test_import_corrupt_block_is_reported_and_rebuilt(build_index, write_treebank):
    source = write_treebank(["cut//VERB/0/root tape//NOUN/1/obj"])
    directory = build_index(source).directory
    block_path = next(directory.glob("shards/*/parses/*"))
    block_path.write_bytes(b"")
    with pytest.raises(InputError) as raised:
        mwedist.collocates("cut", directory)
    assert raised.value.value == block_path.resolve()
    mwedist.index(source, directory, jobs=1)
    assert list(mwedist.collocates("cut", directory).collocate) == ["tape"]
