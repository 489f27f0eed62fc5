import base64
import re
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
import shapely
from evaluation.simulation import cross_validate, simulate
from PIL import Image
from review.raters import answer, words
from slidemaking import SPOT, biopsy, spotter

import napari_ibd as ibd
from napari_ibd.cli import main
from napari_ibd.slides.writer import write_slide

MARKUP = "<img src=x onerror=document.title=1><b>&amp;\"'"
SITES = ["rectum", "terminal ileum", "sigmoid colon"]


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    """Zoë Quirke has three sites, with a lesion in the rectum. Ian Yates has one clean slide."""
    folder = tmp_path_factory.mktemp("Quirke données")
    study = ibd.open_study(folder / "Quirke étude")
    study.set_rule("active", ibd.Rule(kind="top-k", k=1))
    for n, site in enumerate([*SITES, "colon"]):
        patient = "Zoë Quirke" if n < 3 else "Ian Yates"
        path = biopsy(folder / f"{patient} {n}.tiff", lesion=n == 0, seed=n)
        ibd.predict(path, [spotter()], study=study)
        study.describe(path, patient=patient, site=site, hospital="St Quirke")
    drawn = ibd.new_round(study, findings=["active"], name="Yates (first)")
    answer(study, drawn, "Dr Xu", active=words("ynnnnnnn"))
    answer(study, drawn, "Dr Vo", active=words("yynnnnnn"))
    said = {"finding": "active", "rater": "Dr Xu"}
    study.rate("Zoë Quirke 1.tiff", section=2, value=True, note="As in Quirke's last", **said)
    return study


def rows(page, selector):
    cells = "rows => rows.map(row => [...row.cells].map(cell => cell.innerText))"
    found = page.eval_on_selector_all(f"{selector} tbody tr", cells)
    return [[" ".join(cell.split()) for cell in row] for row in found]


def pixels(url):
    return np.asarray(Image.open(BytesIO(base64.b64decode(url.split(",")[1]))), int)


def text_of(path):
    return re.sub(r"base64,[^\"]*", "", path.read_text(encoding="utf-8"))


def test_a_patients_sites_run_from_mouth_to_anus_with_calls_and_ratings(clinic, browse, tmp_path):
    page = browse(ibd.report(clinic, tmp_path / "a.html", patient="Zoë Quirke"))
    assert rows(page, ".sites") == [
        ["terminal ileum", "Zoë Quirke 1.tiff 2 sections", "no 0 of 2 sections", "yes ≠"],
        ["sigmoid colon", "Zoë Quirke 2.tiff 2 sections", "no 0 of 2 sections", ""],
        ["rectum", "Zoë Quirke 0.tiff 2 sections", "yes 1 of 2 sections", ""],
        ["Patient", "yes 1 of 6 sections", "yes"],
    ]
    [[where, _, value, _, note]] = rows(page, ".ratings")
    assert (where, value, note) == ("section 2", "yes", "As in Quirke's last")
    text = page.inner_text("body")
    assert "Ian Yates" not in text
    assert text.count("For research, not for diagnosis") == 1
    facts = dict(rows(page, ".facts"))
    assert "highest patch" in facts["Rule for active"]
    assert "precision=fp32" in facts["Analysis"]


def test_agreement_is_that_of_the_command(clinic, browse, tmp_path):
    page = browse(ibd.report(clinic, tmp_path / "a.html", detailed=0))
    expected = ibd.agreement(clinic, against="model", fleiss=True)
    found = rows(page, "#agreement")
    assert [who for _, who, _ in found] == [entry.who for entry in expected]
    assert all(row[2].startswith(e.verdict) for row, e in zip(found, expected, strict=True))


def test_heat_and_the_first_patch_lie_on_the_lesion_of_the_worst_slide(clinic, browse, tmp_path):
    page = browse(ibd.report(clinic, tmp_path / "a.html", detailed=2))
    assert "worst 2 slides only" in page.inner_text("body")
    assert [row[0] for row in rows(page, "#patients-1")] == ["Ian Yates", "Zoë Quirke"]
    ileum, rectum = page.locator("section").all()
    assert [float(rectum.locator("rect").first.get_attribute(k)) for k in "xy"] == [*SPOT[:2]]

    def yellow(section):
        image = section.locator("image")
        x, y, width = (float(image.get_attribute(key)) for key in ("x", "y", "width"))
        rgb = pixels(image.get_attribute("href"))
        return np.argwhere(rgb[..., 1] - rgb[..., 2] > 20)[:, ::-1] * width / rgb.shape[1] + (x, y)

    assert not len(yellow(ileum))
    np.testing.assert_allclose(yellow(rectum).mean(0), np.add(SPOT[:2], SPOT[2] / 2), atol=12)
    plain, heated = (pixels(i.get_attribute("src")) for i in rectum.locator("img").all()[:2])
    assert heated[..., 1].mean() > plain[..., 1].mean() + 30


def test_pages_load_nothing_else_and_print_within_the_paper(clinic, browse, tmp_path):
    (tmp_path / "control.html").write_text("<img src=other.png>")
    assert browse(tmp_path / "control.html").asked
    assessment = cross_validate(simulate(10, contrast=3))
    ibd.write_training_report(tmp_path / "t.html", assessment, name="model", synthetic=True)
    for path in (ibd.report(clinic, tmp_path / "a.html"), tmp_path / "t.html"):
        page = browse(path)
        assert page.asked == []
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        page.emulate_media(media="print")
        page.set_viewport_size({"width": 703, "height": 1000})  # A4 less its margins.
        assert page.evaluate("document.documentElement.scrollWidth") <= 703
        assert page.pdf(format="A4").count(b"/Type /Page\n") > 1


def test_markup_in_names_and_notes_is_shown_as_text(tmp_path, browse):
    study = ibd.open_study(tmp_path / "study")
    path = biopsy(tmp_path / "a.tiff")
    ibd.predict(path, [spotter(MARKUP)], study=study)
    with study.journal._database.writing() as connection:  # Windows allows no such file name.
        connection.execute("UPDATE slides SET name = ?", (f"{MARKUP}.tiff",))
    study.describe(path, patient=MARKUP, site=MARKUP)
    for rater in (MARKUP, "B"):
        study.rate(path, section=1, finding=MARKUP, value=True, rater=rater, note=MARKUP)
    page = browse(ibd.report(study, tmp_path / "a.html", patient=MARKUP))
    assert (page.title(), page.asked) == (f"Patient {MARKUP}", [])
    assert page.locator("[onerror], script").count() == 0
    assert rows(page, ".sites")[0][:2] == [MARKUP, f"{MARKUP}.tiff 2 sections"]
    assert [row[4] for row in rows(page, ".ratings")] == [MARKUP] * 2


def test_codes_name_nobody_and_their_key_stays_in_the_study(clinic, tmp_path, capsys):
    names = re.compile("Quirke|Yates|Dr Xu|Dr Vo|tiff")
    assert len(set(names.findall(text_of(ibd.report(clinic, tmp_path / "a.html"))))) == 5
    command = ["report", str(clinic.folder), "--out", str(tmp_path / "b.html"), "--codes"]
    for more in ([], ["--patient", "Zoë Quirke"]):
        assert main(command + more) == 0
        page, key = text_of(tmp_path / "b.html"), pd.read_csv(clinic.folder / "report-codes.csv")
        assert not names.search(page)
        assert set(re.findall(r"\b[PSR]-[0-9A-F]{8}", page)) <= set(key["code"])
        assert key.set_index("name")["code"]["Zoë Quirke"] in page
    assert "report-codes.csv" in capsys.readouterr().err


def test_what_is_missing_is_said_and_never_counts_as_a_no(study, browse, tmp_path):
    paths = [biopsy(tmp_path / f"Quirke-{n}.tiff", lesion=False, seed=n) for n in range(3)]
    write_slide(blank := tmp_path / "Quirke-3.tiff", np.full((512, 512, 3), 243, np.uint8), 4)
    ibd.predict_all([*paths[:2], blank], [spotter()], study=study)
    study.add(paths[2])
    study.describe([*paths, blank], patient="P")
    [stage] = (study.folder / "analyses" / study.register.get(paths[1]).fingerprint).glob("scores*")
    stage.write_bytes(b"cut")
    paths[0].unlink()
    page = browse(ibd.report(study, tmp_path / "a.html"))
    assert rows(page, ".sites")[-1] == ["Patient", "no 0 of 2 sections 3 slides not scored", ""]
    for said in ("moved or is gone", "Analyse the slide again", "not been analysed", "no tissue"):
        assert said in page.inner_text("body")
    assert "Quirke" not in text_of(ibd.report(study, tmp_path / "a.html", codes=True))


def test_each_section_says_what_it_lost_to_artifacts(study, biopsy_file, browse, tmp_path):
    ibd.predict(biopsy_file, study=study)
    study.paint(biopsy_file, shapely.box(256, 256, 756, 506), "fold")
    first, second = rows(browse(ibd.report(study, tmp_path / "a.html")), ".sections")
    share, area = re.fullmatch(r"(.*)% fold (.*) mm²", first[2]).groups()
    assert (float(share), float(area)) == pytest.approx((100 * 2 / 6.29, 2), rel=0.03)
    assert second[2] == "0.0%"


def test_a_model_with_no_right_to_a_call_leaves_no_heat_on_paper(study, biopsy_file, tmp_path):
    ibd.predict(biopsy_file, [spotter(synthetic=True)], study=study)
    page = text_of(ibd.report(study, tmp_path / "a.html"))
    assert ("synthetic slides only" in page, "Cellularity" in page) == (True, True)
    assert "Grad-CAM" not in page


def test_imported_scores_are_pictured_and_get_no_call(study, biopsy_file, tmp_path):
    study.add(biopsy_file)
    table = "minx,miny,width,height,prob_tumor\n128,128,128,128,0.1\n384,384,128,128,0.9\n"
    (tmp_path / "biopsy.csv").write_text(table)
    ibd.import_file(tmp_path / "biopsy.csv", study)
    page = text_of(ibd.report(study, tmp_path / "a.html"))
    for said in ("Probability of tumor", "p 0.90", "Not a finding", "Imported scores"):
        assert said in page
    assert "Rule for" not in page


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"patient": "Zoe Quirke"}, "nearest: Zoë Quirke"), ({"out": "study.sqlite"}, "web page")],
)
def test_bad_input_names_the_cause_and_writes_nothing(clinic, tmp_path, options, cause):
    with pytest.raises(ibd.IbdError, match=cause):
        ibd.report(clinic, tmp_path / options.get("out", "a.html"), patient=options.get("patient"))
    assert not list(tmp_path.iterdir())
