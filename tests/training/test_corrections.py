import pandas as pd

import napari_ibd as ibd


def test_corrections_and_exclusions_train_and_leave_the_test_truth_alone(slides, frozen, tmp_path):
    def train(name):
        model = ibd.train(
            study, "linear", ["active"], out=tmp_path / name, folds=2, settings=frozen
        )
        tested = pd.read_csv(tmp_path / name / "predictions.csv").set_index(["slide", "x", "y"])
        return model.config.training.counts, tested.sort_index()

    study = ibd.open_study(tmp_path / "study")
    ibd.keep_cohort(slides, study)
    _, before = train("before")
    for x, finding, value, rater in [
        (64, "active", False, "A"),
        (128, "artifact", True, "A"),
        (192, "active", True, "A"),
        (192, "active", False, "B"),
    ]:
        study.rate("slide-1.tiff", patch=(x, 192, 64), finding=finding, value=value, rater=rater)
    counts, after = train("after")
    assert (counts["rated patches"], counts["excluded patches"]) == (1, 1)
    assert (
        "slide-1.tiff, active of the patch at 192, 192: A yes, B no"
        in ibd.read_cohort(study).summary()
    )
    pd.testing.assert_frame_equal(after.filter(like="truth"), before.filter(like="truth"))
    assert not after["logit"].equals(before["logit"])
