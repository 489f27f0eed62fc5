from zipfile import ZIP_DEFLATED, ZipFile

import pandas as pd
import pytest

from napari_ibd import IbdError
from napari_ibd.core import workbook
from napari_ibd.core.tables import read_table


def test_a_small_workbook_that_unpacks_too_large_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "MOST_MB", 1)
    pd.DataFrame({"a": [1], "b": [2]}).to_excel(path := tmp_path / "t.xlsx", index=False)
    assert len(read_table(path)) == 1
    with ZipFile(path, "a", ZIP_DEFLATED) as book:
        book.writestr("xl/padding.xml", bytes(2**21))
    with pytest.raises(IbdError, match="over 1 MB unpacked"):
        read_table(path)
