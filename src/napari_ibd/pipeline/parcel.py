"""What goes to a worker and what comes back. A worker reads the slide, and never the study."""

import pickle
import platform
from dataclasses import dataclass, field, replace
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock

from napari_ibd.core.errors import IbdError, MissingSlideError, SlideError
from napari_ibd.pipeline.analysis import Analysis
from napari_ibd.pipeline.attempt import Outcome
from napari_ibd.slides.slide import Slide
from napari_ibd.study.register import Entry
from napari_ibd.study.results import Listing
from napari_ibd.study.study import Study
from napari_ibd.tissue.edits import Edits

_one_slide_at_a_time = Lock()
"""One slide already fills all cores, or a GPU, however many threads a worker has."""


@dataclass(frozen=True)
class Parcel:
    entry: Entry
    edits: Edits
    files: dict[str, bytes] = field(repr=False)
    """The stages that need not be made again."""
    release: str

    @classmethod
    def of(cls, slide: Slide, analysis: Analysis, study: Study) -> Parcel:
        files = study.results.files(slide.fingerprint, analysis.stage_names(slide))
        entry = study.register.get(slide)
        return cls(entry, study.edits(slide.fingerprint), files, version("napari-ibd"))


@dataclass(frozen=True)
class Reply:
    entry: Entry
    listing: Listing
    files: dict[str, bytes] = field(repr=False)
    """The stages that are new."""

    def keep(self, path: Path, study: Study) -> Outcome:
        study.results.write_files(self.entry.fingerprint, self.files)
        study.results.enter(self.entry.fingerprint, self.listing)
        if result := study.result(self.entry, tables_only=True):
            return Outcome.of(path, result)
        raise SlideError(f"{path}: its µm/px was changed meanwhile. Analyse it again.")


def pack(analysis: Analysis) -> bytes:
    """Without its engine, which each worker makes for its own device."""
    return pickle.dumps(replace(analysis))


def work(packed: bytes, parcel: Parcel) -> Reply | Outcome:
    """Run on a worker. It returns a slide's failure, and raises its own."""
    if (own := version("napari-ibd")) != parcel.release:
        raise IbdError(f"it has napari-ibd {own}. Install {parcel.release} on every machine.")
    with _one_slide_at_a_time, TemporaryDirectory() as folder:
        analysis = _unpack(packed)
        analysis.check()
        try:
            return _analyse(parcel, analysis, _Scratch(Path(folder), parcel.edits))
        except MissingSlideError:
            why = f"the worker on {platform.node()} cannot find it. Mount it there at this path."
            return Outcome(parcel.entry.path, error=f"{parcel.entry.path}: {why}")
        except Exception as error:
            return Outcome.failure(parcel.entry.path, error)


@lru_cache(1)
def _unpack(packed: bytes) -> Analysis:
    analysis: Analysis = pickle.loads(packed)
    return analysis


def _analyse(parcel: Parcel, analysis: Analysis, scratch: Study) -> Reply:
    slide, results = parcel.entry.fingerprint, scratch.results
    results.write_files(slide, parcel.files)
    analysis.run(parcel.entry.open(), scratch)
    listing = results.listing(slide)
    assert listing is not None
    new = results.files(slide, listing.names).items() - parcel.files.items()
    return Reply(parcel.entry, listing, dict(new))


class _Scratch(Study):
    """A passing study of one slide, so that a worker runs just what a local run does."""

    def __init__(self, folder: Path, edits: Edits) -> None:
        super().__init__(folder)
        self._edits = edits

    def edits(self, slide: str) -> Edits:
        return self._edits
