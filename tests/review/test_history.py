import shutil
from itertools import count

import pytest
import shapely
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st
from review.raters import answer, words
from slidemaking import SPOT

import napari_ibd as ibd
from napari_ibd.review.adjudication import disagreements, record_consensus
from napari_ibd.review.corrections import Corrections
from napari_ibd.review.history import History
from napari_ibd.review.rounds.draw import new_round
from napari_ibd.study.cohort.keep import propose_cohort

SLIDE = "biopsy.tiff"
KINDS = (
    "rating",
    "sections",
    "stroke",
    "finding",
    "rule",
    "detail",
    "label",
    "listing",
    "negative",
)
PEOPLE = ("Ada", "Ben")


class Rater(Corrections):
    """A method for every kind of edit. `n` differs from one edit to the next."""

    def rate_patch(self, n):
        self.rate(self._spot, "active", ("yes", "no", "unsure")[n % 3], str(n))

    def rate_section(self, n):
        self.rate([self.study.target(SLIDE, 1)], "active", "yes", str(n))

    def rate_slide(self, n):
        self.study.rate(SLIDE, finding="nancy", value=n, rater=self.rater)

    def exclude_patch(self, n):
        self.exclude(self._spot, str(n))

    def restore_patch(self, n):
        self.restore(self._spot)

    def clear_patch(self, n):
        self.clear(self._spot, "active")

    def name_finding(self, n):
        self.add_finding(f"finding {n}")

    def split(self, n):
        self.draw_section(self._slide, shapely.box(0, 640 + n, 900, 1000))

    def redraw(self, n):
        self.draw_section(self._slide, shapely.box(0, 0, 900, 300 + n), instead=1)

    def merge(self, n):
        self.merge_sections(self._slide, range(1, len(self.study.outlines(SLIDE)) + 1))

    def reset(self, n):
        self.reset_sections(self._slide)

    def paint(self, n):
        self.study.paint(SLIDE, shapely.box(n, 0, 300, 300), ("pen", "tissue")[n % 2], self.rater)

    def clear_paint(self, n):
        self.study.clear_paint(SLIDE, self.rater)

    def describe(self, n):
        self.study.describe(SLIDE, self.rater, patient=f"p{n}")

    def set_rule(self, n):
        self.study.set_rule("active", ibd.Rule(threshold=1 / (n + 2)), self.rater)

    def keep_cohort(self, n):
        path = self.study.register.get(SLIDE).path
        table = self._table(f"slide,patient,dx\n{path},p{n},{n % 2}")
        propose_cohort(table, self.study, mapping=["crohns=dx:1=yes,0=no"]).keep(self.rater)

    def take_table(self, n):
        table = self._table(f"slide,rater,finding,value\n{SLIDE},Cy,nancy,{n + 2}")
        ibd.import_file(table, self.study, self.rater)

    def settle(self, n):
        record_consensus(self.study, disagreements(self.study)[0], ("yes", "no")[n % 2], self.rater)

    @property
    def _spot(self):
        return [self.study.target(SLIDE, patch=SPOT)]

    @property
    def _slide(self):
        return self.study.register.get(SLIDE).fingerprint

    def _table(self, text):
        (path := self.study.folder / "table.csv").write_text(text, "utf-8")
        return path


EDITS = [name for name in vars(Rater) if not name.startswith("_")]
WHO = st.sampled_from(PEOPLE)
EDIT = st.tuples(WHO, st.sampled_from(EDITS))
EVERY_EDIT = [(who, name) for name in EDITS for who in PEOPLE]
seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=10,
    phases=[Phase.explicit, Phase.generate],
)


@pytest.fixture(scope="module")
def fresh(tmp_path_factory, biopsy_file):
    """Makes copies of an analysed study, with a blind round on which two raters differ."""
    study = ibd.open_study(tmp_path_factory.mktemp("original"))
    ibd.predict(biopsy_file, study=study)
    drawn = new_round(study, findings=["abnormal"])
    answer(study, drawn, "A", abnormal=words("yn"))
    answer(study, drawn, "B", abnormal=words("nn"))
    return lambda: ibd.open_study(
        shutil.copytree(study.folder, tmp_path_factory.mktemp("copy") / "study")
    )


def state(study):
    """In order, as the newest rating counts and the newest stroke lies on top."""
    return [change for kind in KINDS for change in study.journal.in_force(kind)]


def edit(study, who, name, n):
    """Whether it made an edit: there may be nothing to clear."""
    try:
        getattr(Rater(study, who), name)(n)
    except ibd.IbdError:
        if not name.startswith("clear"):
            raise
        return False
    return True


def reopened(study, who):
    return History(ibd.open_study(study.folder).journal, who)


@seeded
@example(EVERY_EDIT)
@given(st.lists(EDIT, min_size=4, max_size=12))
def test_two_raters_undo_back_through_every_state_and_redo_forward_again(fresh, script):
    study, authors = fresh(), []
    states, histories = [state(study)], {who: History(study.journal, who) for who in PEOPLE}
    for n, step in enumerate(script):
        if edit(study, *step, n):
            authors.append(step[0])
            states.append(state(study))
    for who, before in zip(authors[::-1], states[-2::-1], strict=True):
        assert histories[who].undo()
        assert state(study) == before
    assert not any(history.undo() for history in histories.values())
    for who, after in zip(authors, states[1:], strict=True):
        assert reopened(study, who).redo()
        assert state(study) == after
    assert not any(history.redo() for history in histories.values())


@seeded
@example([*EVERY_EDIT, *[("Ada", name) for name in EDITS], *[("Ada", "undo")] * 2 * len(EDITS)])
@given(st.lists(EDIT | st.tuples(WHO, st.sampled_from(["undo", "redo"])), min_size=8, max_size=30))
def test_in_any_order_nobody_undoes_the_others_work(fresh, script):
    study, numbers, makers = fresh(), count(), {}
    for who, name in script:
        before = state(study)
        if name in EDITS:
            edit(study, who, name, next(numbers))
            makers |= {repr(change): who for change in state(study) if change not in before}
        elif getattr(reopened(study, who), name)() and name == "undo":
            after = state(study)
            lost = [c for c in before if c not in after and c.kind in ("detail", "rule", "rating")]
            assert {makers[repr(change)] for change in lost} <= {who}


def test_an_edit_can_be_undone_once_the_other_has_undone_theirs(study, slide):
    study.register.add(slide)
    for who, patient in ("Ada", "1"), ("Ada", "2"), ("Ben", "3"):
        study.describe(slide, who, patient=patient)
    patients = []
    for who in ("Ada", "Ben", "Ada"):
        reopened(study, who).undo()
        patients.append(study.details(slide).get("patient"))
    assert patients == ["3", "2", None]
