import pytest
from mishaps import moments, run_apart
from training.cohorts import write_images

import napari_ibd as ibd


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    cohort = write_images(tmp_path_factory.mktemp("cohorte de Zoë"), range(6))
    recipe = ["--recipe", "section-cnn", "--finding", "active", "--size", 64, "--epochs", 3]
    return ["train", cohort, *recipe, "--folds", 0, "--out"]


@pytest.fixture(scope="module")
def sound(command, tmp_path_factory):
    """The model of an undisturbed run, and its count of steps."""
    folder = tmp_path_factory.mktemp("sound")
    steps = run_apart(folder, *command, folder / "model").steps
    return ibd.load_model(folder / "model").fingerprint(), steps


@pytest.fixture
def earlier(tmp_path):
    """A model where the new one is to go."""
    ibd.new_model("section-cnn", ["earlier"]).save(tmp_path / "modèle 1")
    return ibd.load_model(tmp_path / "modèle 1")


def test_train_killed_at_random_moments_ends_as_an_undisturbed_run(
    command, sound, earlier, tmp_path
):
    (expected, steps), kills = sound, 0
    for moment in moments(steps):
        kills += not run_apart(tmp_path, *command, earlier.folder, **moment)
        assert ibd.load_model(earlier.folder).fingerprint() in (earlier.fingerprint(), expected)
    assert kills >= 3
    assert run_apart(tmp_path, *command, earlier.folder).status == 0
    assert ibd.load_model(earlier.folder).fingerprint() == expected


def test_train_on_a_full_disk_stops_with_one_line(command, sound, earlier, tmp_path):
    pytest.importorskip("resource")
    for room in (100, 300_000):
        status, [error], _ = run_apart(tmp_path, *command, earlier.folder, room=room)
        assert (status, "Free some space" in error) == (1, True)
        assert ibd.load_model(earlier.folder).fingerprint() == earlier.fingerprint()
    assert run_apart(tmp_path, *command, earlier.folder).status == 0
    assert ibd.load_model(earlier.folder).fingerprint() == sound[0]
