import csv

import pytest

from napari_ibd.core.errors import SlideError
from napari_ibd.demo.biopsy import Biopsy
from napari_ibd.demo.cohort import FINDINGS, write_cohort
from napari_ibd.demo.lesions import read_lesions
from napari_ibd.slides.slide import open_slide


def test_every_section_is_labelled_as_its_masks_say(tmp_path):
    table = write_cohort(tmp_path / "new", [10, 20, 30, 40], sections=2)
    rows = list(csv.DictReader(table.read_text().splitlines()))
    assert [row["section"] for row in rows] == ["1", "2"] * 4
    assert len({row["patient"] for row in rows}) == 4
    assert len({(row["active"], row["chronic"]) for row in rows}) == 4
    for row in rows:
        path = table.parent / row["slide"]
        slide, lesions = open_slide(path), read_lesions(path)
        assert slide.width * slide.mpp == pytest.approx(lesions.active.shape[1] * lesions.mpp)
        for finding in FINDINGS:
            assert row[finding] == ("yes" if getattr(lesions, finding).any() else "no")


def test_a_focal_cohort_has_smaller_lesions(tmp_path):
    write_cohort(tmp_path, [0, 1], focal=True)
    spread = Biopsy(1, active=True, sections=1).lesions()
    assert 0 < read_lesions(tmp_path / "biopsy-1.tiff").active.sum() < 0.8 * spread.active.sum()


def test_missing_masks_are_named(tmp_path):
    with pytest.raises(SlideError, match=r"a\.lesions\.npz"):
        read_lesions(tmp_path / "a.tiff")
