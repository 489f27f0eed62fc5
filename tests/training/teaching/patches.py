"""Places on the slides of `training.cohorts`, which have 6 patches of 64 px to a row."""

LESION, NORMAL = 14, (15, 20, 21)
EVERYWHERE = (0, 0, 384, 384)


def place(number):
    return number % 6 * 64, number // 6 * 64, 64


def rate(study, slide, number, value, finding="active", rater="A"):
    study.rate(slide, patch=place(number), finding=finding, value=value, rater=rater)


def rate_slide(study, slide, finding="active"):
    """One yes and three no."""
    for number in (LESION, *NORMAL):
        rate(study, slide, number, number == LESION, finding)
    return slide
