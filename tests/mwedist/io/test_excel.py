import datetime

import openpyxl
import pandas as pd
import pytest

import mwedist
from hitcount.errors import InputError

IDIOM_ROWS = [["phrase", "n"], ["red tape", 1]]

pytestmark = pytest.mark.usefixtures("working_directory")


@pytest.fixture(scope="module")
def index(build_index):
    return build_index(["cut red tape", "tape is red", "café au lait", "old red tape"])


def save_workbook(path, **rows_by_sheet):
    """Save and return a workbook. A sheet named "hidden" is hidden."""
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for name, rows in rows_by_sheet.items():
        sheet = workbook.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
    workbook.save(path)
    return workbook


def test_read_workbook_preserves_cell_types():
    day = datetime.date(2020, 1, 2)
    header = ["Phrase", "code", "n", "day"]
    rows = [["A title"], [], header, ["NA", "007", 1, day], [], [1984, 8, 2, day]]
    save_workbook("a.xlsx", empty=[], second=rows)
    expected = [["NA", "007", 1, day], ["1984", "8", 2, day]]
    assert mwedist.read_table("a.xlsx").to_numpy().tolist() == expected


def test_read_workbook_column_name_in_data_cell_is_not_a_header():
    rows = [["expression", "type"], ["red tape", "idiom"], ["in spite of", "phrase"], ["a b", "c"]]
    save_workbook("a.xlsx", only=rows)
    with pytest.raises(InputError, match="found: expression, type"):
        mwedist.read_table("a.xlsx")
    assert len(mwedist.read_table("a.xlsx", "expression")) == 3


def test_select_sheet_one_visible_match_is_read_with_warning(caplog):
    notes = [["column", "meaning"], ["phrase", "the expression"]]
    save_workbook("a.xlsx", notes=notes, hidden=[["phrase"], ["old"]], data=IDIOM_ROWS)
    assert list(mwedist.read_table("a.xlsx").phrase) == ["red tape"]
    assert 'sheet "notes"' in caplog.text


def test_select_sheet_several_matches_requires_sheet_name():
    save_workbook("a.xlsx", one=IDIOM_ROWS, two=[["phrase"], ["cold war"]])
    with pytest.raises(InputError, match=r'"one", "two".*`sheet`') as error:
        mwedist.read_table("a.xlsx")
    assert error.value.parameter == "sheet"
    assert list(mwedist.read_table("a.xlsx", sheet="Two").phrase) == ["cold war"]


@pytest.mark.parametrize(("parameter", "value"), [("sheet", "three"), ("column", "idiom")])
def test_select_sheet_no_match_raises_with_argument(parameter, value):
    save_workbook("a.xlsx", one=IDIOM_ROWS, two=IDIOM_ROWS)
    with pytest.raises(InputError, match='"one", "two"') as error:
        mwedist.read_table("a.xlsx", **{parameter: value})
    assert (error.value.parameter, error.value.value) == (parameter, value)


def test_read_rows_merged_cell_is_repeated_in_each_row():
    rows = [[], [None, "kind", "phrase"], [None, "idiom", "a b"], [None, None, "c d"]]
    workbook = save_workbook("a.xlsx", data=rows)
    workbook["data"].merge_cells("B3:B4")
    workbook.save("a.xlsx")
    assert list(mwedist.read_table("a.xlsx").kind) == ["idiom", "idiom"]


def test_write_workbook_has_typed_cells_without_formulas_and_round_trips(index, caplog):
    phrases = ["red tape", "=1+1", "007", "<r>a</r>", "http://a.b/c", "a\x01b"]
    day = datetime.date(2020, 1, 2)
    table = pd.DataFrame({"phrase": phrases, "id": 2**60, "day": day, "ok": True})
    mwedist.score(table, index, out="a.xlsx")
    workbook = openpyxl.load_workbook("a.xlsx")
    sheet = workbook["Table"]
    row = {name.value: cell.value for name, cell in zip(sheet[1], sheet[2], strict=True)}
    assert (row["df_phrase"], row["ok"], row["id"], row["day"].day) == (2, True, str(2**60), 2)
    assert row["med"] == pytest.approx(0.58496, abs=1e-5)
    assert sheet.freeze_panes == "A2"
    assert {cell.data_type for cell in sheet["A"]} == {"s"}
    assert not sheet["A6"].hyperlink
    signature_lines = [cell.value for cell in workbook["Signature"]["A"]]
    assert f"fingerprint: {index.fingerprint}" in signature_lines
    assert list(mwedist.read_table("a.xlsx").phrase) == phrases
    assert not caplog.text


def test_write_workbook_date_before_1900_is_text(index):
    table = pd.DataFrame({"phrase": ["red tape"], "day": datetime.date(1790, 1, 8)})
    mwedist.score(table, index, out="a.xlsx")
    assert list(mwedist.read_table("a.xlsx").day) == ["1790-01-08"]
