import json

import pytest

from napari_ibd.cli import main


@pytest.mark.parametrize(
    ("options", "kappa"),
    [([], 0.498), (["--weights", "linear"], 0.649), (["--weights", "quadratic"], 0.779)],
)
def test_holmquists_pathologists_agree_as_published(data, capfd, options, kappa):
    assert main(["agreement", str(data / "raters/holmquist.csv"), "--json", *options]) == 0
    first, *others = json.loads(capfd.readouterr().out)
    assert (first["raters"], first["n"], round(first["kappa"], 3)) == (["A", "B"], 118, kappa)
    assert (first["low"] < kappa < first["high"], len(others)) == (True, 20)


def test_an_undefined_kappa_is_null_and_says_why(tmp_path, capfd):
    table = tmp_path / "normal.csv"
    table.write_text("id,A,B,C\n" + "".join(f"s{n},no,no,no\n" for n in range(10)))
    main(["agreement", str(table), "--json"])
    entries = json.loads(capfd.readouterr().out)
    assert [(e["kappa"], e["low"], e["n"], e["raw"]) for e in entries] == [(None, None, 10, 1)] * 3
    main(["agreement", str(table)])
    out = capfd.readouterr().out
    assert "A against B: kappa undefined\n    Every answer is the same" in out
    assert "10 items, raw agreement 100.0%" in out
    assert "all 3 (Fleiss)" in out


@pytest.mark.parametrize("options", [["--weights", "cubic"], ["--scale", "1,1"], ["--round", "x"]])
def test_a_bad_option_gives_one_line(tmp_path, capfd, options):
    (tmp_path / "t.csv").write_text("id,A,B\na,1,1\nb,2,1\n")
    assert main(["agreement", str(tmp_path / "t.csv"), *options]) == 1
    out, err = capfd.readouterr()
    assert (out, len(err.splitlines())) == ("", 1)
