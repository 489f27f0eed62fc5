from pathlib import Path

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


def test_a_draft_lies_in_no_private_folder(tmp_path):
    """On Windows it would keep that folder's rights, and colleagues could not read it."""
    (plain := tmp_path / "plain").mkdir()
    with whole(tmp_path / "table.csv") as draft:
        draft.touch()
        folders = draft.parents[: draft.parents.index(tmp_path)]
        assert {folder.stat().st_mode for folder in folders} == {plain.stat().st_mode}


@pytest.mark.parametrize("name", [".", "..", "../inner"])
def test_a_folder_that_is_kept_is_written_from_within(tmp_path, monkeypatch, name):
    """It may be the current folder, or a drive of its own."""
    (tmp_path / "inner").mkdir()
    monkeypatch.chdir(tmp_path / "inner")
    with whole(Path(name), keep=True) as draft:
        assert draft.resolve().is_relative_to(Path(name).resolve())
        draft.mkdir()
        (draft / "a.txt").write_text("new")
    assert Path(name, "a.txt").read_text() == "new"
    assert not list(tmp_path.rglob(".partial-*"))
