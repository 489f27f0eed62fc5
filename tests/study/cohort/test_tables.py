import pandas as pd
import pytest
from openpyxl import Workbook

from napari_ibd import IbdError
from napari_ibd.core.spreadsheet import write_csv
from napari_ibd.core.tables import read_table

CLEAN = "slide,patient\na,007\nb,1E5\nc,NA\nd,Zoë Ça\n"
CELLS = [["a", "007"], ["b", "1E5"], ["c", "NA"], ["d", "Zoë Ça"]]
COLUMNS = ["slide", "patient"]


def read(tmp_path, text, encoding="utf-8", columns=COLUMNS):
    (tmp_path / "t.csv").write_bytes(text.encode(encoding))
    return read_table(tmp_path / "t.csv", columns)


def workbook(tmp_path, **sheets):
    book = Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(tmp_path / "t.xlsx")
    return book


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("separator", [",", ";", "\t", ", "])
def test_any_encoding_and_separator_gives_the_same_text(tmp_path, encoding, separator):
    assert read(tmp_path, CLEAN.replace(",", separator), encoding).to_numpy().tolist() == CELLS


@pytest.mark.parametrize("columns", [COLUMNS, ()])
def test_rows_are_numbered_as_in_a_spreadsheet(tmp_path, columns):
    text = 'sep=;\r\nPilot, 2026\r\n\r\nslide;patient\r\n"a\r\nb";1\r\n;\r\nc;2\r\n'
    table = read(tmp_path, text, columns=columns)
    assert table["patient"].to_dict() == {4: "1", 6: "2"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("slide,patient,mpp\na,1,0,25\n", "row 2: has more cells"),
        ('slide,patient\na,"1\nb,2\n', "row 2: .*quotation marks"),
        ("slide,patient,Patient\na,1,2\n", "2 columns are named 'patient'"),
        ("slide,case\na,1\n", "no column is named 'patient'"),
        ("", "holds no table"),
    ],
)
def test_an_ambiguous_table_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(IbdError, match=cause):
        read(tmp_path, text)


def test_what_we_write_reads_back(tmp_path):
    table = pd.DataFrame({"slide": ["-a.svs", "é"], "patient": ["=1", "007"]})
    write_csv(table, tmp_path / "t.csv")
    assert read_table(tmp_path / "t.csv").to_numpy().tolist() == table.to_numpy().tolist()


def test_a_workbook_reads_as_it_looks(tmp_path):
    rows = [["Title"], ["Slide ", "PATIENT"], ["a", 7], ["b", None], ["c", 12.0], ["d", "=A1"]]
    book = workbook(tmp_path, notes=[["Read me"]], data=rows)
    book["data"]["B3"].number_format = "000"
    book["data"].merge_cells("B3:B4")
    book.save(tmp_path / "t.xlsx")
    patients = read_table(tmp_path / "t.xlsx", COLUMNS)["patient"]
    assert patients.to_dict() == {3: "007", 4: "007", 5: "12", 6: "=A1"}


def test_two_sheets_that_fit_need_a_choice(tmp_path):
    workbook(tmp_path, old=[COLUMNS, ["a", "1"]], new=[COLUMNS, ["a", "2"]])
    with pytest.raises(IbdError, match="old, new"):
        read_table(tmp_path / "t.xlsx", COLUMNS)
    assert list(read_table(tmp_path / "t.xlsx", COLUMNS, "new")["patient"]) == ["2"]
