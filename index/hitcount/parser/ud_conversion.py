"""Convert spaCy's English (ClearNLP) and German (TIGER) trees to Universal Dependencies.

Both schemes attach a noun to its preposition and a predicate to its copula, and TIGER attaches a
verb to its auxiliary. UD reverses these arcs.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hitcount.arrays import BoolArray, IntArray

_UD_RELATIONS = frozenset(
    """acl advcl advmod amod appos aux case cc ccomp clf compound conj cop csubj dep det discourse
    dislocated expl fixed flat goeswith iobj list mark nmod nsubj nummod obj obl orphan parataxis
    punct reparandum root vocative xcomp""".split()  # noqa: SIM905
)
_CLEARNLP_TO_UD = """
    dobj=obj nsubjpass=nsubj:pass csubjpass=csubj:pass auxpass=aux:pass dative=iobj
    prt=compound:prt poss=nmod:poss relcl=acl:relcl neg=advmod npadvmod=obl:unmarked attr=xcomp
    acomp=xcomp oprd=xcomp prep=advmod agent=advmod pobj=nmod pcomp=advcl predet=det:predet
    preconj=cc:preconj quantmod=advmod intj=discourse meta=dep name=flat mwe=fixed etc=conj
"""
_TIGER_TO_UD = """
    sb=nsubj oa=obj oa2=obj og=obj da=iobj svp=compound:prt mo=advmod op=advmod
    cvc=advmod mnr=advmod sbp=advmod pg=nmod ag=nmod nk=appos app=appos pnc=flat uc=flat adc=flat
    nmc=compound avc=fixed ac=case ams=obl cc=obl cm=case cd=cc ju=cc cj=conj cp=mark pm=mark
    dm=discourse vo=vocative ep=expl ph=expl ng=advmod oc=xcomp pd=xcomp sp=xcomp rc=acl:relcl
    re=ccomp rs=ccomp par=parataxis
"""
_NOMINAL_POS_TAGS = ("noun", "propn", "pron", "num")
_MAX_UNKNOWN_RATIO = 0.1  # of the words
_MAX_AUXILIARY_CHAIN = 3


def convert_to_ud(words: pa.Table) -> tuple[pa.Table, set[str]]:
    """Return `words` with UD heads and relations, and the relation labels that remain unknown.

    The labels are returned only if they cover so many words that the scheme must be unknown.
    """
    tree = _MutableTree(words)
    is_tiger = tree.has_relation("nk", "sb", "oa", "mo").any()
    if is_tiger:
        _convert_tiger_arcs(tree)
    elif tree.has_relation("pobj", "dobj", "attr", "acomp", "prep").any():
        _convert_clearnlp_arcs(tree)
    label_pairs = (_TIGER_TO_UD if is_tiger else _CLEARNLP_TO_UD).split()
    ud_labels = dict(pair.split("=") for pair in label_pairs)
    labels = [ud_labels.get(label, label) for label in tree.labels]
    is_unknown = np.array([label.partition(":")[0] not in _UD_RELATIONS for label in labels], bool)
    unknown_labels = set()
    if is_unknown[tree.codes].sum() > _MAX_UNKNOWN_RATIO * len(words):
        unknown_labels = {labels[code] for code in np.flatnonzero(is_unknown)}
    relations = pa.array(labels, pa.string()).take(tree.codes)
    head_offsets = (tree.head - tree.rows).astype(np.int32)
    words = words.drop_columns(["relation", "to_head"]).append_column("relation", relations)
    return words.append_column("to_head", [head_offsets]), unknown_labels


class _MutableTree:
    """Heads and relations under conversion. The relation of row i is `labels[codes[i]]`."""

    def __init__(self, words: pa.Table) -> None:
        relations = words["relation"].combine_chunks().dictionary_encode()
        self.labels = [label.lower() for label in relations.dictionary.to_pylist()]
        self.codes = relations.indices.to_numpy().copy()
        self.rows = np.arange(len(words))
        self.head = self.rows + words["to_head"].to_numpy()
        self.features = words["features"]
        self._words = words

    def has_relation(self, *relations: str) -> BoolArray:
        codes = [code for code, label in enumerate(self.labels) if label in relations]
        return np.isin(self.codes, codes)

    def has_pos(self, *pos_tags: str) -> BoolArray:
        return self._match_column("pos", pos_tags)

    def has_lemma(self, *lemmas: str) -> BoolArray:
        return self._match_column("lemma", lemmas)

    def set_relation(self, rows: BoolArray | IntArray, relation: str) -> None:
        self.labels.append(relation)
        self.codes[rows] = len(self.labels) - 1

    def swap_with_heads(self, is_selected: BoolArray, old_head_relation: str) -> IntArray:
        """Make each head's first selected dependent the head, and return the promoted rows.

        It inherits the old head's own head, relation and dependents, and the old head depends on
        it by `old_head_relation`. A word whose head is also selected needs another call.
        """
        candidates = np.flatnonzero(is_selected & ~is_selected[self.head])
        old_heads, first_indices = np.unique(self.head[candidates], return_index=True)
        promoted = candidates[first_indices]
        replacements = self.rows.copy()
        replacements[old_heads] = promoted
        self.head[promoted], self.codes[promoted] = self.head[old_heads], self.codes[old_heads]
        self.head = replacements[self.head]
        self.head[old_heads] = promoted
        self.set_relation(old_heads, old_head_relation)
        return np.asarray(promoted)

    def label_as_oblique(self, nouns: IntArray) -> None:
        """Label the promoted objects of prepositions as obl, nmod or obl:agent."""
        nouns = nouns[~self.has_relation("root", "conj", "cj", "attr", "pd")[nouns]]
        is_agent = self.has_relation("agent", "sbp")[nouns]
        self.set_relation(nouns, "obl")
        self.set_relation(nouns[self.has_pos(*_NOMINAL_POS_TAGS)[self.head[nouns]]], "nmod")
        self.set_relation(nouns[is_agent], "obl:agent")

    def _match_column(self, column: str, values: tuple[str, ...]) -> BoolArray:
        encoded = self._words[column].combine_chunks().dictionary_encode()
        is_match = [value.lower() in values for value in encoded.dictionary.to_pylist()]
        return np.asarray(np.array(is_match, bool)[encoded.indices.to_numpy()])


def _convert_clearnlp_arcs(tree: _MutableTree) -> None:
    # Prepositions, starting with the "of" in "because of".
    is_adposition, is_leaf = tree.has_pos("adp"), ~np.isin(tree.rows, tree.head)
    tree.set_relation(tree.has_relation("pcomp") & is_adposition & is_leaf, "case")
    is_preposition = tree.has_relation("prep", "dative", "agent") | is_adposition
    nouns = tree.swap_with_heads(tree.has_relation("pobj") & is_preposition[tree.head], "case")
    # In "out of steam", the noun now depends on "out", and is promoted again.
    is_nested = np.zeros(len(tree.rows), bool)
    is_nested[nouns] = tree.has_relation("prep")[nouns] & is_adposition[tree.head[nouns]]
    tree.swap_with_heads(is_nested & tree.has_relation("prep")[tree.head], "case")
    tree.label_as_oblique(nouns)

    # Copulas, except in "there is".
    is_existential = np.isin(tree.rows, tree.head[tree.has_relation("expl")])
    tree.set_relation(tree.has_relation("attr") & is_existential[tree.head], "nsubj")
    is_predicate = tree.has_relation("attr", "acomp") & tree.has_lemma("be")[tree.head]
    tree.swap_with_heads(is_predicate, "cop")


def _convert_tiger_arcs(tree: _MutableTree) -> None:
    # Prepositions. A noun is preferred to a pronoun or a number as the object.
    is_preposition, is_nominal = tree.has_pos("adp"), tree.has_pos(*_NOMINAL_POS_TAGS)
    for is_candidate in (tree.has_pos("noun", "propn"), is_nominal):
        is_unconverted = is_preposition & ~tree.has_relation("case")
        is_object = tree.has_relation("nk") & is_candidate & is_unconverted[tree.head]
        tree.label_as_oblique(tree.swap_with_heads(is_object, "case"))

    # Modifiers.
    for pos, relation in (("det", "det"), ("adj", "amod"), ("num", "nummod"), ("verb", "amod")):
        tree.set_relation(tree.has_relation("nk") & tree.has_pos(pos), relation)
    tree.set_relation(tree.has_relation("mo") & is_nominal, "obl")

    # Coordination.
    tree.swap_with_heads(tree.has_relation("cj") & tree.has_relation("cd")[tree.head], "cd")
    tree.set_relation(tree.has_relation("cd") & ~tree.has_pos("cconj"), "conj")

    # Auxiliaries, passives and copulas.
    is_auxiliary, is_verb = tree.has_pos("aux"), tree.has_pos("verb", "aux")
    for _ in range(_MAX_AUXILIARY_CHAIN):
        is_unconverted = is_auxiliary & ~tree.has_relation("aux")
        tree.swap_with_heads(tree.has_relation("oc") & is_verb & is_unconverted[tree.head], "aux")
    is_participle = np.asarray(pc.match_substring(tree.features, "VerbForm=Part"))
    is_passive = tree.has_relation("aux") & tree.has_lemma("werden") & is_participle[tree.head]
    tree.set_relation(is_passive, "aux:pass")
    has_passive_head = np.isin(tree.head, tree.head[is_passive])
    tree.set_relation(tree.has_relation("sb") & has_passive_head, "nsubj:pass")
    tree.swap_with_heads(tree.has_relation("pd") & tree.has_lemma("sein")[tree.head], "cop")
