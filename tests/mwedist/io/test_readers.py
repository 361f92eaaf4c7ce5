import subprocess
import sys

import pandas as pd
import pytest

import mwedist
from hitcount.errors import InputError
from mwedist.io.readers import read_table

EXPECTED_ROWS = [["crème brûlée", "007"], ["NA", "null"], ["well, well", ""]]
CSV_TEXT = 'phrase,code\ncrème brûlée,007\nNA,null\n"well, well",\n'
TSV_TEXT = "phrase\tcode\ncrème brûlée\t007\nNA\tnull\nwell, well\t\n"
CONTENT_BY_FILE_NAME = {
    "clean.csv": CSV_TEXT,
    "windows.CSV": "\ufeff" + CSV_TEXT.replace("\n", "\r\n"),
    "old mac.csv": CSV_TEXT.replace("\n", "\r"),
    "semicolons.csv": "sep=;\n" + TSV_TEXT.replace("\t", ";"),
    "títle.csv": "My phrases,\n,\n" + CSV_TEXT.replace("\nNA", "\n,\n\nNA") + ",\n",
    "header.csv": CSV_TEXT.replace("phrase,code", " Phrase , CODE"),
    "margins.csv": "".join(f",{line},\n" for line in CSV_TEXT.splitlines()),
    "tabs.csv": TSV_TEXT,
    "clean.tsv": TSV_TEXT,
    "trimmed.tsv": TSV_TEXT.replace("\t\n", "\n"),
    "from r.tsv": "".join(
        '"' + line.replace("\t", '"\t"') + '"\n' for line in TSV_TEXT.splitlines()
    ),
    "unicode text.txt": TSV_TEXT.encode("utf-16"),
    "renamed.txt": CSV_TEXT,
}


@pytest.fixture
def read_content(tmp_path):
    """A function that writes text or bytes to a file, and returns `read_table` of it."""

    def write_and_read(file_name, content, **options):
        path = tmp_path / file_name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, **options)

    return write_and_read


def to_rows(table):
    return table.to_numpy().tolist()


@pytest.mark.parametrize("file_name", CONTENT_BY_FILE_NAME)
def test_read_table_any_dialect_returns_same_rows(read_content, file_name):
    assert to_rows(read_content(file_name, CONTENT_BY_FILE_NAME[file_name])) == EXPECTED_ROWS


def test_read_table_tsv_preserves_quotation_marks(read_content):
    expected = [['"open', "1"], ['12" single', "2"], ['"red tape"', "3"], ['close"', "4"]]
    content = "phrase\tn\n" + "".join("\t".join(row) + "\n" for row in expected)
    assert to_rows(read_content("a.tsv", content)) == expected


def test_read_table_headerless_list_returns_one_phrase_per_line(read_content):
    table = read_content("a.txt", 'well, well\r\n\r\n"NA\r\n007')
    assert to_rows(table) == [["well, well"], ['"NA'], ["007"]]
    assert to_rows(read_content("a.csv", "red tape\ncold war\n")) == [["red tape"], ["cold war"]]


@pytest.mark.parametrize("file_name", ["a.txt", "a.csv"])
def test_read_table_title_above_single_column_is_skipped_with_warning(
    read_content, file_name, caplog
):
    assert to_rows(read_content(file_name, "My idioms\n\nPhrase\nred tape\n")) == [["red tape"]]
    assert '"My idioms" stands above the header' in caplog.text


@pytest.mark.parametrize("file_name", ["a.txt", "a.csv"])
def test_read_table_column_name_deep_in_list_is_an_entry(read_content, file_name):
    entries = ["red tape", "cold war", "by and large", "at last", "phrase", "so far"]
    assert to_rows(read_content(file_name, "\n".join(entries))) == [[entry] for entry in entries]


def test_read_table_column_name_in_data_cell_is_not_a_header(read_content):
    content = "expression,type\nred tape,idiom\nin spite of,phrase\na b,c"
    with pytest.raises(InputError, match="found: expression, type"):
        read_content("a.csv", content)
    assert len(read_content("a.csv", content, column="expression")) == 3


def test_read_table_line_break_in_column_name_is_accepted(read_content):
    assert to_rows(read_content("a.csv", 'phrase,"my\nnote"\nred tape,1\n')) == [["red tape", "1"]]


def test_read_table_duplicate_column_names_keeps_every_column(read_content):
    table = read_content("a.csv", "phrase,a_4,a,a\nred tape,1,2,3\n")
    assert to_rows(table) == [["red tape", "1", "2", "3"]]


def test_read_table_list_with_count_column_raises(read_content):
    with pytest.raises(InputError, match=r"found: red tape, 12.*add a header line"):
        read_content("a.txt", "red tape\t12\ncold war\t7\n")


@pytest.mark.parametrize("line", ["red tape,12", "red tape; 12", "  12 red tape", "red tape,idiom"])
def test_read_table_list_with_apparent_second_column_requires_header(read_content, line):
    content = f"{line}\n" * 5
    with pytest.raises(InputError, match="several columns"):
        read_content("a.txt", content)
    assert list(read_content("a.txt", "phrase\n" + content).phrase) == [line] * 5


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,expression\n1,red tape\n", r'no "phrase" column \(found: id, expression\).*`column`'),
        ("red tape,1\ncold war,0\n", "add a header line"),
        ("phrase,n\nwell, well,1\n", "line 2: 3 cells under 2 column names"),
        ('phrase,n\n"open,1\nnext,2\n', "line 2: a quotation mark is not paired"),
        (CSV_TEXT.encode("cp1252"), "line 2: .*encoding=.windows-1252"),
        (CSV_TEXT.encode("utf-16-le"), "line 1: .*encoding="),
        ("", "found: nothing"),
    ],
)
def test_read_table_ambiguous_csv_raises_with_cause(read_content, content, message):
    with pytest.raises(InputError, match=message):
        read_content("a.csv", content)


@pytest.mark.parametrize("content", ['["red tape"]', '[{"phrase": "red tape", "n": 1.5}]'])
def test_read_table_json_array_returns_row_per_item(read_content, content):
    assert list(read_content("a.json", content).phrase) == ["red tape"]


@pytest.mark.parametrize("line", ['["red tape"]', "red tape"])
def test_read_table_jsonl_line_without_object_raises_with_line_number(read_content, line):
    with pytest.raises(InputError, match="line 3: not a JSON object"):
        read_content("a.jsonl", f'{{"phrase": "a b"}}\n\n{line}\n')


def test_read_table_parquet_in_new_process_restores_periods(tmp_path):
    months = pd.period_range("2020-01", periods=1, freq="M")
    pd.DataFrame({"phrase": ["red tape"], "month": months}).to_parquet(tmp_path / "a.parquet")
    script = "import mwedist; print(*mwedist.read_table('a.parquet').iloc[0], sep='|')"
    output = subprocess.check_output([sys.executable, "-c", script], text=True, cwd=tmp_path)
    assert output == "red tape|2020-01\n"


def test_answers_blank_question_cell_repeats_previous_question(names_index):
    table = pd.DataFrame(
        {
            "question": ["Who?", "", "Where?", None],
            "phrase": ["Obama", "France", "New York", "Germany"],
        }
    )
    assert mwedist.answers(table, names_index)["rank"].max() == 2


def test_evaluate_uppercase_measure_column_is_recognized():
    table = pd.DataFrame({"label": [1, 1, 0, 0], "MED": [0.1, 0.2, 4, 5]})
    assert mwedist.evaluate(table).set_index("measure").average_precision["med"] == 1


def test_gold_column_named_like_measure_resolves_to_input_column(demo_index):
    nouns = ["war", "law", "people", "world", "year", "state", "time", "peace", "power", "land"]
    gold = pd.DataFrame({"phrase": [f"the {noun}" for noun in nouns], "literalness": [1, 0] * 5})
    scores = mwedist.score(gold, demo_index, contexts=True)
    expected = mwedist.evaluate(scores, "literalness_input")
    assert mwedist.evaluate(scores, "literalness").equals(expected)
    assert mwedist.train(scores, "literalness", learner="logistic").average_precision.max() < 1
    for command in (mwedist.evaluate, mwedist.train):
        with pytest.raises(InputError, match="cannot be the gold"):
            command(scores.drop(columns="literalness_input"), "literalness")
