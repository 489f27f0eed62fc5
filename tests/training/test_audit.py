import json

import numpy as np
import pandas as pd
import pytest
from training.cohorts import write_encoder
from training.hospitals import write_hospitals

import napari_ibd as ibd
from napari_ibd.cli import main
from napari_ibd.training import fits
from napari_ibd.training.audit import experiment
from napari_ibd.training.audit.probe import luck, probe

ACROSS = ["auc_across", "balanced_accuracy_across"]


@pytest.fixture
def run(tmp_path, frozen):
    def run(patients, *treatments, tinted=True, **options):
        cohort = write_hospitals(tmp_path / "images", patients, tinted)
        options = {"settings": frozen, "treatments": treatments} | options
        return ibd.audit(cohort, "active", **options)

    return run


def test_the_command_finds_the_hospital_and_a_remedy(frozen, tmp_path, capsys):
    cohort = write_hospitals(tmp_path / "images", {"East": (24, 8), "West": (8, 16)})
    cohort.write_text(cohort.read_text().replace(",West,", ",<b>$W^^$,"))
    options = [f"--set={name}={value}" for name, value in frozen.items()]
    assert not main(
        ["audit", str(cohort), "--finding=active", f"--out={tmp_path}", "--json", *options]
    )
    figures = {row["treatment"]: row for row in json.loads(capsys.readouterr().out)}
    assert list(figures) == [
        "none",
        "jitter",
        "normalise",
        "jitter-crop",
        "augment",
        "balance",
        "erase",
    ]
    assert figures["none"]["hospital_probe"] > 0.95 > 0.85 > figures["erase"]["hospital_probe"]
    assert figures["erase"]["auc_within"] > 0.95
    assert [name for name in figures if figures[name]["auc_across"] is None] == ["balance", "erase"]
    page = (tmp_path / "audit.html").read_text(encoding="utf-8")
    assert "confounded" in page
    assert "&lt;b&gt;$W^^$" in page
    assert page.count("<img") == 4


def test_hospitals_that_are_alike_give_nothing(run):
    found = run({"East": (12, 12), "West": (12, 12)}, "none", tinted=False)
    assert [sentence[:7] for sentence in found.verdict] == ["No sign"]


def test_a_probe_cannot_pass_a_patient_off_as_a_hospital():
    rng = np.random.default_rng(0)
    patient = np.arange(60).repeat(5)
    patches = pd.DataFrame({"patient": patient, "hospital": np.where(patient % 3, "East", "West")})
    figures = probe([(rng.normal(size=(60, 30))[patient], patches)], 0)
    assert max(figures.values()) < luck(patches)[1] < 0.7


def test_the_kernel_probe_sees_what_a_line_cannot():
    west = np.arange(200) % 2
    points = np.random.default_rng(0).normal(size=(200, 8)) * (1 + 2 * west[:, None])
    figures = probe(
        [(points, pd.DataFrame({"patient": range(200), "hospital": west.astype(str)}))], 0
    )
    assert figures["linear"] < 0.7 < 0.9 < figures["kernel"]


def test_a_third_hospital_lets_remedies_be_tested_across(run):
    found = run(dict.fromkeys(("East", "West", "North"), (4, 4)), "erase", "balance")
    assert found.figures.notna().all(axis=None)
    assert found.figures["chance"].tolist() == [1 / 3] * 3


@pytest.mark.parametrize(
    ("patients", "said", "null"),
    [
        ({"East": (4, 4)}, "one hospital only", ["hospital_probe", *ACROSS]),
        ({"East": (4, 4), "West": (4, 0)}, "West has one class only", ACROSS),
        ({"East": (4, 0), "West": (4, 0)}, "after erasing", ["auc_within", *ACROSS]),
        ({"East": (4, 4), "West": (1, 0)}, "West has one patient", ["hospital_probe", *ACROSS]),
        (
            {"East": (3, 0), "West": (0, 3)},
            "probe cannot",
            ["hospital_probe", "auc_within", *ACROSS],
        ),
    ],
)
def test_it_says_what_cannot_be_measured(run, tmp_path, patients, said, null):
    found = run(patients, "erase", out=tmp_path)
    untreated = found.figures.iloc[0][["hospital_probe", "auc_within", *ACROSS]]
    assert untreated.index[untreated.isna()].tolist() == null
    assert said in (tmp_path / "audit.html").read_text(encoding="utf-8")


def test_whole_slides_are_sampled_and_judged_by_their_own_labels(
    slides, frozen, tmp_path, monkeypatch
):
    monkeypatch.setattr(experiment, "MOST_PATCHES", 120)
    table = pd.read_csv(slides).assign(hospital=["East"] * 6 + ["West"] * 5 + [""])
    table.assign(slide=slides.parent / table["slide"]).to_csv(tmp_path / "c.csv", index=False)
    found = ibd.audit(tmp_path / "c.csv", "active", settings=frozen, treatments=["normalise"])
    assert len(found.design.patches) == 120
    assert found.transfers["normalise"]["cases"][:2].tolist() == [6, 5]
    assert found.notes[0] == "Left out 1 file with no hospital."


def test_fine_tuning_adds_a_network_to_the_probes(run, tmp_path, monkeypatch):
    monkeypatch.setattr(fits, "cores", lambda: 1)
    settings = {"encoder": write_encoder(tmp_path / "net", "resnet18"), "size": 64, "epochs": 1}
    found = run({"East": (4, 0), "West": (4, 0)}, "erase", fine_tune=True, settings=settings)
    assert 0 <= found.probes["none"]["network"] <= found.figures["hospital_probe"].item()
    assert "needs a frozen encoder" in found.notes[-1]
