import pytest
from openpyxl import Workbook
from openpyxl.styles import Font

from napari_ibd import IbdError
from napari_ibd.core.tables import read_table


@pytest.fixture
def sheet():
    sheet = Workbook().active
    sheet.append(["slide", "patient"])
    sheet.append(["a", 1])
    return sheet


def test_empty_cells_that_only_have_a_style_cost_nothing(tmp_path, sheet):
    sheet["XFD1048576"].font = Font(bold=True)
    sheet.merge_cells("H1:H2")
    sheet.parent.save(tmp_path / "t.xlsx")
    assert read_table(tmp_path / "t.xlsx").to_dict("list") == {"slide": ["a"], "patient": ["1"]}


def test_a_stray_value_far_away_is_named(tmp_path, sheet):
    sheet["XFD1048576"] = "oops"
    sheet.parent.save(tmp_path / "t.xlsx")
    with pytest.raises(IbdError, match=r"t\.xlsx.*reaches to XFD1048576"):
        read_table(tmp_path / "t.xlsx")
