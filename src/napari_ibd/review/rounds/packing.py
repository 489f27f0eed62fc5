"""Writing a pack, and saying first how large it will be."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from random import Random

from napari_ibd.core.errors import IbdError
from napari_ibd.core.files import whole
from napari_ibd.core.values import AnyPath, Progress, Reporter, silent
from napari_ibd.review.rounds.cutout import CutOut
from napari_ibd.review.rounds.hosted import host
from napari_ibd.review.rounds.pack import FILE, Manifest, image_path
from napari_ibd.review.rounds.round import Coded
from napari_ibd.slides.writer import tile_bytes, write_levels
from napari_ibd.study.study import Study

SAMPLED_TILES = 100


@dataclass(frozen=True)
class Packed:
    folder: Path
    size: int
    """In bytes."""
    damaged: list[str]
    """The codes whose slides had tiles that could not be read. Those show as glass."""

    @property
    def notes(self) -> list[str]:
        lost = f"Parts of {', '.join(self.damaged)} could not be read, and show as glass."
        return [lost] if self.damaged else []


def pack_size(study: Study | AnyPath, name: str | None = None, progress: Reporter = silent) -> int:
    """The bytes that a round's pack will take, estimated from a sample of its tiles."""
    hosted, size, random = host(study, name), 0.0, Random(0)
    each = max(SAMPLED_TILES // len(hosted.showings), 2)
    for done, showing in enumerate(hosted.showings, 1):
        size += _size(hosted.cut(showing.code), each, random)
        progress(Progress("Sizing the pack", done, len(hosted.showings)))
    return round(size)


def pack_round(
    study: Study | AnyPath, out: AnyPath, name: str | None = None, progress: Reporter = silent
) -> Packed:
    """Write a round's tissue under its codes into a new folder, whole or not at all."""
    hosted, out, damaged = host(study, name), Path(out), []
    check_free(out)
    coded = tuple(Coded(code=s.code, site=s.site, part=s.part) for s in hosted.showings)
    with whole(out) as draft:
        draft.mkdir()
        # In the order of the codes, so that the files' times give no repeat away.
        for done, showing in enumerate(coded):
            step, cut = Progress("Packing", done, len(coded)), hosted.cut(showing.code)
            write_levels(image_path(draft, showing.code), cut, partial(progress, step))
            damaged += [showing.code] * bool(cut.damaged_tiles)
        manifest = Manifest(round=hosted.id, form=hosted.form, showings=coded)
        (draft / FILE).write_text(manifest.model_dump_json(indent=1), "utf-8")
    return Packed(out, sum(file.stat().st_size for file in out.iterdir()), damaged)


def check_free(out: Path) -> None:
    """Anything else in the folder would travel with the pack."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise IbdError(f"{out}: already holds something. Name a new folder for the pack.")


def _size(cut: CutOut, samples: int, random: Random) -> float:
    """Coarser levels are taken to cost as much for a pixel as the finest."""
    level = cut.cuts[0]
    tiles = list(level.tiles(0, 0, cut.width, cut.height))
    tissue = [tile for tile in tiles if level.holds_tissue(*tile)]
    chosen = random.sample(tissue, min(samples, len(tissue)))
    mean = sum(tile_bytes(level.decode(*tile)) for tile in chosen) / len(chosen)
    finest = mean * len(tissue) + tile_bytes(level.blank()) * (len(tiles) - len(tissue))
    return finest * sum(own.size for own in cut.cuts) / level.size
