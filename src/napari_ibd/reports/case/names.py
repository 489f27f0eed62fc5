"""What a report calls patients, slides and raters: their names, or codes."""

from dataclasses import dataclass, field
from hashlib import sha256

import pandas as pd

from napari_ibd.core.spreadsheet import write_csv
from napari_ibd.study.study import Study
from napari_ibd.study.tables import patients

KEY = "report-codes.csv"
"""In the study's folder, where the names are already."""


@dataclass(frozen=True)
class Names:
    coded: bool
    salt: str = field(repr=False)

    @classmethod
    def of(cls, study: Study, coded: bool) -> Names:
        """A study's first slide never changes, so a code is the same in all of its reports."""
        return cls(coded, study.slides()[0].fingerprint)

    def __call__(self, kind: str, name: str) -> str:
        """The kind is patient, slide or rater."""
        if not (self.coded and name):
            return name
        digest = sha256(f"{self.salt} {kind} {name}".encode()).hexdigest()
        return f"{kind[0]}-{digest[:8]}".upper()

    def free(self, text: str, instead: str = "") -> str:
        """Text that could name anybody."""
        return instead if self.coded and text else text

    def write_key(self, study: Study) -> None:
        owners = patients(study)
        raters = [rating.rater for rating in study.ratings_of()]
        named = {"patient": [*owners.values()], "slide": [*owners], "rater": raters}
        rows = [
            (self(kind, name), kind, name)
            for kind, names in named.items()
            for name in dict.fromkeys(filter(None, names))
        ]
        write_csv(pd.DataFrame(rows, columns=["code", "kind", "name"]), study.folder / KEY)
