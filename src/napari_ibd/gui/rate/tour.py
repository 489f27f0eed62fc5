"""From fragment to fragment, so that a rater misses none and pans over no glass."""

from scipy import ndimage

from napari_ibd.gui.canvas.camera import Box, Camera
from napari_ibd.slides.slide import Slide
from napari_ibd.tissue.find import find_tissue


class Tour:
    """Its stops are the whole, and then each fragment in reading order."""

    def __init__(self, slide: Slide, camera: Camera) -> None:
        self.camera, self.place = camera, 0
        self.stops = [(0, 0, slide.width, slide.height), *_fragments(slide)]

    @property
    def words(self) -> str:
        count = len(self.stops) - 1
        return f"Fragment {self.place} of {count}" if self.place else f"Fragments: {count}"

    def go(self, place: int) -> None:
        self.place = place % len(self.stops)
        self.camera.fit(self.stops[self.place], 0)


def _fragments(slide: Slide) -> list[Box]:
    tissue = find_tissue(slide)
    down = tissue.frame.downsample(tissue.mpp)
    return [
        (x.start * down, y.start * down, x.stop * down, y.stop * down)
        for y, x in filter(None, ndimage.find_objects(tissue.fragments))
    ]
