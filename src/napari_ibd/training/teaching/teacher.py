"""Teaching one finding from the patches rated in a study."""

from cachetools import LRUCache

from napari_ibd.core.errors import SlideError, StudyError
from napari_ibd.core.values import AnyPath, Array, Progress, Reporter, silent
from napari_ibd.inference.scores import Scores
from napari_ibd.models.devices import choose_device
from napari_ibd.models.model import Model
from napari_ibd.slides.slide import Slide
from napari_ibd.study.ratings import Rating
from napari_ibd.study.register import Entry
from napari_ibd.study.study import Study, as_study
from napari_ibd.training.teaching import quality, record
from napari_ibd.training.teaching.fit import most_useful
from napari_ibd.training.teaching.lessons import QUICK, STALE, Lessons
from napari_ibd.training.teaching.maps import Box, Maps
from napari_ibd.training.teaching.pupil import Pupil
from napari_ibd.training.teaching.rated import RatedSlide, bearing_on
from napari_ibd.training.teaching.shelf import Shelf

OPEN_SLIDES = 4


class Teacher:
    """For one thread at a time."""

    def __init__(
        self, study: Study, finding: str, base: Model | None = None, device: str | None = None
    ) -> None:
        self.study, self.finding, self.base = study, finding.strip(), base
        self.counts = (0, 0)
        """The patches rated yes, and no, in the current fit."""
        self.missed: dict[str, str] = {}
        """By fingerprint, why a rated slide is not in the fit, such as that its file has moved."""
        self._pupil = pupil = Pupil(self.finding, base, choose_device(device))
        self._shelf, self._maps = Shelf(study, pupil), Maps(pupil)
        self._in_view = LRUCache[str, RatedSlide](OPEN_SLIDES)
        self._lessons = Lessons(correcting=base is not None)
        self._details: dict[str, dict[str, str]] = {}
        self._read: dict[str, int] = {}
        """By fingerprint, a hash of the ratings that its lesson was made from."""
        self._quality = 0, quality.TOO_FEW
        self._loaded, self._weights = False, pupil.no_change

    @property
    def ready(self) -> bool:
        return all(self.counts)

    def embed(
        self, slide: Slide, progress: Reporter = silent, focus: tuple[float, float] = (0, 0)
    ) -> None:
        """See that the study holds the slide's embeddings. Call it again if its tissue changes."""
        entry = self.study.register.add(slide)
        rated = RatedSlide(
            entry, *self._shelf.take(entry, lambda: slide, progress, focus), self._pupil
        )
        self._in_view[entry.fingerprint] = rated
        self._read.pop(entry.fingerprint, None)
        rated.read(self._ratings(entry))  # Now, so that the first click is as quick as any.

    def refit(self, changed: str | None = None, progress: Reporter = silent) -> None:
        """Read the ratings again, or only those of the slide with this fingerprint, and fit."""
        if changed and self._loaded:
            self._learn(self.study.register.get(changed), progress)
        else:
            entries = self.study.slides()
            for done, entry in enumerate(entries, 1):
                self._learn(entry, progress)
                progress(Progress("Reading ratings", done, len(entries)))
            self._loaded = True
        self._weights = self._lessons.fit() if self._lessons else self._pupil.no_change
        self.counts = self._lessons.counts()

    def scores(self, slide: Slide) -> Scores:
        """Under the current fit, and of this finding alone. `explain` fills in its Grad-CAM."""
        weights, rated = self._fitted(), self._rated(slide)
        training = record.limits(self._lessons.all(), self._details, self.base)
        return self._pupil.rescored(rated.scores, rated.rows.logits(weights), training)

    def explain(self, slide: Slide, scores: Scores, box: Box, progress: Reporter = silent) -> None:
        """Fill in Grad-CAM where a level-0 box meets the latest scores and it is still missing."""
        self._maps.fill(slide, scores, box, self._fitted(), progress)

    def propose(self, slide: Slide) -> int | None:
        """The grid number of the patch to rate next; None once all are rated."""
        rated = self._rated(slide)
        rated.read(self._ratings(rated.entry))
        if not rated.unrated.any():
            return None
        return int(rated.scores.numbers[most_useful(rated.rows, self._weights, rated.unrated)])

    def quality(self) -> str:
        if not self.ready:
            return quality.TOO_FEW
        count, (then, sentence) = sum(self.counts), self._quality
        if count > QUICK and abs(count - then) <= STALE * count:
            return sentence  # A few clicks among so many change nothing that is worth the wait.
        training = self.base and self.base.config.training
        patients = {
            slide: self._details[slide].get("patient", "") for slide in self._lessons.by_slide
        }
        seen = {slide for slide, who in patients.items() if training and training.saw(who, slide)}
        self._quality = count, quality.describe(self._lessons, seen)
        return self._quality[1]

    def model(self, progress: Reporter = silent) -> Model:
        """From every rating in the study, or not at all."""
        self.refit(progress=progress)
        if self.missed:
            raise SlideError(next(iter(self.missed.values())))
        self._fitted()
        pupil, lessons = self._pupil, self._lessons.all()
        weights, finding = self._lessons.fit(exact=True), pupil.finding
        training = record.history(lessons, self._details, self.base, finding.name)
        model = pupil.taught(weights, finding, training)
        scale = finding.cam_scale or record.measure_cam_scale(
            model, finding, lessons, pupil.device, progress
        )
        model = pupil.taught(weights, finding.model_copy(update={"cam_scale": scale}), training)
        if self.base:
            return model
        slides = (self._judged(lesson.entry, progress) for lesson in lessons)
        return record.add_guard(model, slides, lessons, self._details)

    def _judged(self, entry: Entry, progress: Reporter) -> RatedSlide:
        rated = self._stored(entry, progress)
        rated.read(self._ratings(entry))
        return rated

    def _fitted(self) -> Array:
        if not self.ready:
            yes, no = self.counts
            raise StudyError(
                f"{self.study.folder}: too few ratings to teach {self.finding}, with {yes} yes and "
                f"{no} no on usable patches. Rate at least one patch yes and one no."
            )
        return self._weights

    def _rated(self, slide: Slide) -> RatedSlide:
        if slide.fingerprint not in self._in_view:
            self.embed(slide)
        return self._in_view[slide.fingerprint]

    def _ratings(self, entry: Entry) -> list[Rating]:
        """Empty where there is nothing to learn and no slide in view to keep up to date."""
        teaching, artifacts = bearing_on(self.finding, self.study.ratings_of(entry.fingerprint))
        return teaching + artifacts if teaching or entry.fingerprint in self._in_view else []

    def _learn(self, entry: Entry, progress: Reporter) -> None:
        slide, ratings = entry.fingerprint, self._ratings(entry)
        if ratings:
            self._details[slide] = self.study.details(entry)
        if self._read.get(slide) == (state := hash((entry, *ratings))):
            return
        self.missed.pop(slide, None)
        try:
            lesson = self._stored(entry, progress).read(ratings) if ratings else None
            self._lessons.put(slide, lesson)
            self._read[slide] = state
        except SlideError as error:
            self._lessons.put(slide, None)
            self._read.pop(slide, None)
            self.missed[slide] = str(error)

    def _stored(self, entry: Entry, progress: Reporter) -> RatedSlide:
        """Without taking the place of a slide in view."""
        rated = self._in_view.get(entry.fingerprint)
        if rated and rated.entry == entry:
            return rated
        return RatedSlide(entry, *self._shelf.take(entry, entry.open, progress), self._pupil)


def teach(
    study: Study | AnyPath,
    finding: str,
    model: Model | None = None,
    *,
    device: str | None = None,
    progress: Reporter = silent,
) -> Model:
    """A model from the patches rated so far: a new one, or `model` with that finding corrected."""
    study = as_study(study)
    return Teacher(study, finding, model, device).model(progress)
