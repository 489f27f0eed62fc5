"""A study of drawn biopsies, and raters whose answers are scripted."""

from slidemaking import biopsy

from napari_ibd.review.rounds.answers import Filled
from napari_ibd.review.rounds.hosted import Hosted


def add_slides(study, count):
    """`0.tiff`, `1.tiff`... of two sections each. Every other one has a lesion in section 1."""
    for number in range(count):
        study.add(biopsy(study.folder.parent / f"{number}.tiff", number % 2 == 0, seed=number))


def answer(study, drawn, rater, repeats=None, **script):
    """By question, an answer for each section in the study's order. None is a skip."""
    slides, filled = [entry.fingerprint for entry in study.slides()], {}
    for showing in drawn.showings:
        place = slides.index(showing.slide)
        if drawn.scope == "section":
            place = 2 * place + (drawn.target(showing.code).polygon.centroid.x > 1200)
        own = repeats if showing.repeat and repeats else script
        answers = {name: said[place] for name, said in own.items() if said[place] is not None}
        filled[showing.code] = Filled(answers=answers)
    Hosted(study, drawn).record(rater, filled, "Rated")


def words(letters):
    return [{"y": "yes", "n": "no", "u": "unsure", "-": None}[letter] for letter in letters]
