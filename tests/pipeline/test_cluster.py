"""A real scheduler and real workers, which these tests start on loopback."""

import json
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from dataclasses import replace

import pytest
from archives import archive, assert_same_result
from distributed import Client
from slidemaking import biopsy, lively, spotter

import napari_ibd as ibd
from napari_ibd.cli import main
from napari_ibd.pipeline import cluster, parcel
from napari_ibd.pipeline.analysis import Analysis

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Farm(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder, self.workers = folder, {}
        file = folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", 0, "--scheduler-file", file)
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def hire(self, *names):
        for name in names:
            options = ["--no-nanny", "--name", name, "--local-directory", self.folder]
            self.workers[name] = self._start("worker", self.address, *options)

    def _start(self, *arguments):
        command = [sys.executable, "-m", "dask", *map(str, arguments), *LOOPBACK]
        process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        self.callback(process.wait)
        self.callback(process.kill)
        return process


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


@pytest.fixture(scope="module")
def farm(tmp_path_factory):
    with Farm(tmp_path_factory.mktemp("dask")) as farm:
        farm.hire("a", "b")
        with Client(farm.address, set_as_default=False) as farm.client:
            farm.client.wait_for_workers(2, timeout=120)
            yield farm


def test_a_worker_killed_mid_run_changes_no_result(farm, tmp_path):
    paths, models = archive(tmp_path / "slides", 6), [spotter()]
    killed = []

    def kill_one_at_work(step):
        if killed or step.stage != cluster.WAITING:
            return
        for address, keys in farm.client.processing().items():
            if not killed and any(key.startswith("work") for key in keys):
                killed.append(farm.client.scheduler_info()["workers"][address]["name"])
                farm.workers[killed[0]].kill()

    there = ibd.predict_all(
        paths, models, study=tmp_path / "far", scheduler=farm.address, progress=kill_one_at_work
    )
    here = ibd.predict_all(paths, models, study=tmp_path / "near")
    assert killed
    assert len(farm.client.nthreads()) == 1
    assert set(there) == set(here)
    far, near = ibd.open_study(tmp_path / "far"), ibd.open_study(tmp_path / "near")
    for path in paths:
        assert_same_result(far.result(path), near.result(path))
    assert all(outcome.skipped for outcome in ibd.predict_all(paths, models, study=far))


def test_workers_build_on_the_study_and_a_bad_slide_stops_no_other(farm, study, tmp_path):
    good, gone = archive(tmp_path, 2)
    ibd.predict(good, [spotter("chronic")], study=study)
    study.rate(good, patch=(0, 0, 128), finding="artifact", value=False, rater="A")
    unscaled = biopsy(tmp_path / "unscaled.tiff", seed=9, mpp=None)
    gone.unlink()
    outcomes = ibd.predict_all(
        [gone, unscaled, good], [spotter()], study=study, scheduler=farm.address
    )
    assert {o.path: bool(o.error) for o in outcomes} == {gone: True, unscaled: True, good: False}
    assert sorted(study.result(good).findings) == ["active", "chronic"]
    assert study.result(good).patches["p_active"].count() == 49


def test_a_device_that_the_workers_lack_stops_the_run(farm, study, biopsy_file):
    with pytest.raises(ibd.IbdError, match=r"on a worker.*no device 'tpu'"):
        ibd.predict_all(biopsy_file, study=study, device="tpu", scheduler=farm.address)


def test_a_worker_says_when_it_cannot_see_a_slide_or_is_another_release(study, tmp_path):
    slide, analysis = study.add(biopsy(tmp_path / "a.tiff")), Analysis()
    sent = parcel.Parcel.of(slide, analysis, study)
    unmounted = replace(sent.entry, path=tmp_path / "mount/a.tiff", beside_study=None)
    assert "Mount it" in parcel.work(parcel.pack(analysis), replace(sent, entry=unmounted)).error
    with pytest.raises(ibd.IbdError, match=r"Install 0\.0\.1"):
        parcel.work(parcel.pack(analysis), replace(sent, release="0.0.1"))


def test_a_model_that_has_run_here_can_be_sent(slide, study):
    analysis = Analysis([lively("resnet18", ["crohns"]).retiled(size=64, mpp=32, overlap=0)])
    here = analysis.run(slide)
    study.register.add(slide)
    parcel.work(parcel.pack(analysis), parcel.Parcel.of(slide, analysis, study)).keep(
        slide.path, study
    )
    assert_same_result(study.result(slide), here)


def test_a_scheduler_that_dies_ends_the_wait_for_workers(tmp_path, biopsy_file, monkeypatch):
    with Farm(tmp_path) as empty:

        def kill_scheduler(step):
            if (step.stage, step.done) == (cluster.WAITING, 0):
                empty.scheduler.kill()

        with pytest.raises(ibd.IbdError, match="scheduler was lost"):
            ibd.predict_all(
                biopsy_file, study=tmp_path / "s", scheduler=empty.address, progress=kill_scheduler
            )


def test_an_unreachable_scheduler_gives_one_line(biopsy_file, tmp_path, capfd, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_S", 0.5)
    with socket.create_server(("127.0.0.1", 0)) as closed:
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
    status = main(["predict", str(biopsy_file), "--out", f"{tmp_path}/s", "--scheduler", address])
    [line] = capfd.readouterr().err.splitlines()
    assert (status, address in line, "dask scheduler" in line) == (1, True, True)
    assert not (tmp_path / "s").exists()


@pytest.mark.parametrize("address", ["", "127.0.0.1", "http://{}/status", "tls://{}"])
def test_an_address_that_cannot_work_is_refused_at_once(farm, biopsy_file, tmp_path, address):
    address = address.format(farm.address.removeprefix("tcp://"))
    with pytest.raises(ibd.IbdError, match=r"tcp://HOST:8786|no certificates"):
        ibd.predict_all(biopsy_file, study=tmp_path, scheduler=address)
