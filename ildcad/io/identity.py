"""Whose image it is and when it was taken."""

import re
from dataclasses import dataclass
from typing import Any, Self

from ildcad.errors import InputError

KEYWORDS = {
    "patient_id": "PatientID",
    "patient_name": "PatientName",
    "birth_date": "PatientBirthDate",
    "sex": "PatientSex",
    "study_date": "StudyDate",
    "study_time": "StudyTime",
    "study_uid": "StudyInstanceUID",
    "series_uid": "SeriesInstanceUID",
    "frame_of_reference_uid": "FrameOfReferenceUID",
}
"""The DICOM attribute behind each field of ``Identity``."""

PLACEHOLDERS = {"anon", "anonymous", "anonymized", "anonymised", "unknown", "none", "removed", "na"}


@dataclass(frozen=True, repr=False)
class Identity:
    """DICOM's own text for each attribute. Any may be empty. It has no ``repr``, so that it stays out of logs."""

    patient_id: str = ""
    patient_name: str = ""
    birth_date: str = ""
    sex: str = ""
    study_date: str = ""
    study_time: str = ""
    study_uid: str = ""
    series_uid: str = ""
    frame_of_reference_uid: str = ""

    @classmethod
    def of(cls, header: Any) -> Self:
        """From a pydicom dataset, or a dictionary of DICOM keywords."""
        return cls(**{field: str(header.get(keyword) or "").strip() for field, keyword in KEYWORDS.items()})

    def is_other_patient(self, other: Self) -> bool:
        """Whether the tags that both hold tell two people apart. IDs outrank names, which change and are misspelt."""
        for mine, theirs in ((self.patient_id, other.patient_id), (self.patient_name, other.patient_name)):
            if _key(mine) and _key(theirs):
                return _key(mine) != _key(theirs)
        return False

    def is_later_than(self, other: Self) -> bool:
        """Whether both are dated, and this one on a later day."""
        mine, theirs = (re.sub(r"\D", "", identity.study_date).lstrip("0") for identity in (self, other))
        return len(mine) == len(theirs) == 8 and mine > theirs


def _key(text: str) -> str:
    key = re.sub(r"[\s^=/]+", "", text).casefold()
    return "" if key in PLACEHOLDERS else key


class MismatchError(InputError):
    """Two images that should not be compared, unless the user insists."""


def refuse_mismatched(baseline: Identity, followup: Identity) -> None:
    """Raise unless the two may be one patient's images in the order given."""
    if baseline.is_other_patient(followup):
        raise MismatchError("The two scans belong to different patients. Check the inputs, or add --force.")
    if baseline.is_later_than(followup):
        raise MismatchError("The follow-up scan is dated before the baseline. Swap them, or add --force.")
