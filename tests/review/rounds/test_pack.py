import json

import numpy as np
import pytest
from slidemaking import biopsy

import napari_ibd as ibd
from napari_ibd.cli import main
from napari_ibd.review.rounds.hosted import host
from napari_ibd.review.rounds.pack import Pack
from napari_ibd.review.rounds.sitting import Sitting


def rate(pack, path, value="yes"):
    sitting = Sitting(pack, "Zoë")
    for place in range(len(sitting.order)):
        sitting.go(place)
        sitting.answer("active", value)
    pack.finish("Zoë", path)
    return path


def test_a_pack_holds_the_tissue_at_full_detail_and_is_the_size_that_was_said(study, drawn, pack):
    for code in drawn.by_code:
        packed, original = pack.cut_out(code), host(study).cut(code)
        assert packed.mpp == pytest.approx(original.mpp)
        assert np.abs(packed.pyramid[0][:].astype(int) - original.pyramid[0][:]).mean() < 3
    size = sum(file.stat().st_size for file in pack.folder.iterdir())
    assert ibd.pack_size(study) == pytest.approx(size, rel=0.2)


def test_rating_writes_nothing_into_the_pack_and_resumes(pack):
    before = {file: file.read_bytes() for file in pack.folder.iterdir()}
    Sitting(pack, "Ann").answer("active", "no")
    again = Sitting(Pack(pack.folder), "ann")
    assert (again.rater, again.done, again.place, Sitting(pack, "Ben").done) == ("Ann", 1, 1, 0)
    assert {file: file.read_bytes() for file in pack.folder.iterdir()} == before


def test_answers_that_are_cut_short_are_an_error_and_are_never_saved_over(pack, tmp_path):
    sitting = Sitting(pack, "Ann")
    sitting.answer("active", "no")
    [draft] = (tmp_path / "home").rglob("*.json")
    draft.write_bytes(cut := draft.read_bytes()[:-9])
    for work in (lambda: Sitting(pack, "Ann"), lambda: sitting.answer("active", "yes")):
        with pytest.raises(ibd.IbdError, match="damaged"):
            work()
    assert draft.read_bytes() == cut


def test_time_counts_only_while_the_tissue_is_in_view(study, drawn):
    sitting = Sitting(host(study), "Ann", clock=iter([0, 4, 100, 103]).__next__)
    sitting.look()
    sitting.look_away()
    sitting.look()
    sitting.answer("active", "yes")
    assert study.ratings()["seconds"].tolist() == [7]


def test_importing_twice_changes_nothing(study, pack, tmp_path):
    answers = rate(pack, tmp_path / "answers.json")
    assert main(["import", str(answers), "--study", str(study.folder)]) == 0
    ratings = study.ratings()
    assert ratings[["rater", "value", "blind"]].to_numpy().tolist() == [["Zoë", "yes", True]] * 5
    assert "5 already there" in ibd.import_file(answers, study)
    assert study.ratings().equals(ratings)
    with pytest.raises(ibd.IbdError, match="already imported as the answers of Zoë"):
        ibd.import_file(answers, study, rater="Ben")


def test_an_older_file_takes_no_later_answer_back(study, pack, tmp_path):
    older, newer = rate(pack, tmp_path / "1.json"), rate(pack, tmp_path / "2.json", "no")
    for answers in (older, newer, older):
        ibd.import_file(answers, study)
    assert study.ratings()["value"].tolist() == ["no"] * 5


def test_answers_of_another_round_are_refused(pack, tmp_path):
    other = ibd.open_study(tmp_path / "other")
    other.add(biopsy(tmp_path / "0.tiff"))
    ibd.new_round(other, findings=["active"])
    with pytest.raises(ibd.IbdError, match="another round"):
        ibd.import_file(rate(pack, tmp_path / "answers.json"), other)
    assert other.ratings().empty


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"version": 2}, "newer napari-ibd"), ({"showings": [{"code": "../0"}]}, "damaged")],
)
def test_a_pack_that_cannot_be_trusted_is_refused(pack, change, cause):
    manifest = pack.folder / "pack.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_bytes()) | change))
    with pytest.raises(ibd.IbdError, match=cause):
        Pack(pack.folder)


def test_the_commands_draw_list_and_pack(study, biopsy_file, tmp_path, capfd):
    study.add(biopsy_file)
    folder, out = str(study.folder), str(tmp_path / "out")
    assert main(["round", "new", folder, "--form", "nancy"]) == 0
    assert main(["round", "pack", folder, "--out", out]) == 0
    assert "will take about" in capfd.readouterr().out
    assert len(Pack(out).showings) == 2
    assert main(["round", "pack", folder, "--out", out]) == 1
    assert "already holds something" in capfd.readouterr().err
    assert main(["round", "list", folder, "--json"]) == 0
    assert [own["form"] for own in json.loads(capfd.readouterr().out)] == ["nancy"]
