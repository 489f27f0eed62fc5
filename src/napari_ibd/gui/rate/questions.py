"""A form with its written definitions, to fill by key or mouse."""

from collections.abc import Callable
from functools import partial

from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QFrame, QPushButton, QScrollArea, QVBoxLayout, QWidget

from napari_ibd.gui.controls import button, column, label, plain, row
from napari_ibd.review.forms.form import Answer, Answers, Choice, Form, Question

KEYS: dict[str, Answer] = {"Y": "yes", "N": "no", "U": "unsure", **{str(n): n for n in range(10)}}
STYLE = """
    _Box { border: 2px solid transparent; border-radius: 4px; }
    _Box[current="true"] { border-color: #1584d6; }
    QPushButton:checked { background: #0b6fb8; color: white; }
"""


class Questions(QScrollArea):
    """It shows only what `show_answers` is given, never a click as such."""

    def __init__(self, answer: Callable[[str, Answer], object]) -> None:
        super().__init__(widgetResizable=True)
        self.answer, self.current = answer, 0
        self.boxes: list[_Box] = []
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setStyleSheet(STYLE)

    def ask(self, form: Form) -> None:
        self.boxes = [
            _Box(question, partial(self.turn_to, number), partial(self._choose, number))
            for number, question in enumerate(form.questions)
        ]
        self.setWidget(column(*self.boxes, None, spacing=2))

    def show_answers(self, answers: Answers, start: int) -> None:
        """The keys go on to the first open question from `start`."""
        for box in self.boxes:
            box.show_answer(answers.get(box.question.name))
        numbers = [*range(start, len(self.boxes)), *range(start)]
        still_open = (n for n in numbers if self.boxes[n].question.name not in answers)
        self.turn_to(next(still_open, start))

    def turn_to(self, number: int) -> None:
        self.current = number % len(self.boxes)
        for box in self.boxes:
            box.make_current(box is self.boxes[self.current])
        QTimer.singleShot(0, self, lambda: self.ensureWidgetVisible(self.boxes[self.current], 0, 0))

    def step(self, by: int) -> None:
        self.turn_to(self.current + by)

    def press(self, value: Answer) -> None:
        if value in self.boxes[self.current].buttons:
            self._choose(self.current, value)

    def _choose(self, number: int, value: Answer) -> None:
        self.current = number
        self.answer(self.boxes[number].question.name, value)


class _Box(QFrame):
    """Grades have a definition each, so there is room for only one such question at a time."""

    def __init__(
        self, question: Question, turn: Callable[[], object], choose: Callable[[Answer], object]
    ) -> None:
        super().__init__()
        self.question, self.given = question, label()
        title = button(_literal(question.title), "Answer this question (Up, Down)", turn)
        title.setStyleSheet("text-align: left; background: none; padding: 0; font-weight: bold")
        self.buttons = {c.value: _button(c, partial(choose, c.value)) for c in question.choices}
        choices = [row(*self.buttons.values(), spacing=3)]
        if question.graded:
            choices = [self._explained(choice) for choice in question.choices]
        self.body = column(label(question.definition, wrap=True), *choices, spacing=3)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(4, 2, 4, 4)
        layout.setSpacing(2)
        layout.addWidget(row(title, None, self.given))
        layout.addWidget(self.body)

    def show_answer(self, value: Answer | None) -> None:
        for own, widget in self.buttons.items():
            widget.setChecked(own == value)
        chosen = [choice.label for choice in self.question.choices if choice.value == value]
        self.given.setText("".join(chosen) if self.question.graded else "")

    def make_current(self, current: bool) -> None:
        self.body.setVisible(current or not self.question.graded)
        self.setProperty("current", current)
        self.style().polish(self)

    def _explained(self, choice: Choice) -> QWidget:
        self.buttons[choice.value].setFixedWidth(150)
        return row(self.buttons[choice.value], label(choice.definition, wrap=True))


def _button(choice: Choice, action: Callable[[], object]) -> QPushButton:
    key = "".join(f" ({key})" for key, value in KEYS.items() if value == choice.value)
    widget = button(_literal(choice.label) + key, plain(choice.definition or choice.label), action)
    widget.setCheckable(True)
    return widget


def _literal(text: str) -> str:
    return text.replace("&", "&&")
