import pytest

from napari_ibd import IbdError
from napari_ibd.core.files import whole


def test_a_failed_write_leaves_the_old_file_and_no_litter(tmp_path):
    target = tmp_path / "table.csv"
    target.write_text("old")

    def write_half():
        with whole(target) as draft:
            draft.write_text("half")
            raise OSError(28, "No space left on device")

    with pytest.raises(IbdError, match=r"table\.csv.*No space"):
        write_half()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
