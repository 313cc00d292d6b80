"""Whether a CT scan may stand as the reference for a radiograph (2007 paper, section II.B)."""

import hashlib
import re
from datetime import date

from ildcad.io.identity import PLACEHOLDERS, Identity

MAX_DAYS_APART = 31


def pairing_cautions(ct: Identity, radiograph: Identity) -> list[str]:
    cautions = []
    if ct.is_other_patient(radiograph):
        cautions.append("The CT and the radiograph are labelled as different patients. Check that they are a pair.")
    first, second = _day(ct), _day(radiograph)
    if first and second and (days := abs((first - second).days)) > MAX_DAYS_APART:
        cautions.append(f"The CT and the radiograph are {days} days apart. After a month the disease may have changed.")
    return cautions


def patient_key(ct: Identity, radiograph: Identity, ct_fingerprint: str) -> str:
    """The same for all cases of one patient ID or, without one, of one scan."""
    ids = (identity.patient_id.casefold() for identity in (radiograph, ct))
    known = next((text for text in ids if text and text not in PLACEHOLDERS), ct_fingerprint)
    return "patient-" + hashlib.sha256(known.encode()).hexdigest()[:12]


def _day(identity: Identity) -> date | None:
    try:
        return date.fromisoformat(re.sub(r"\D", "", identity.study_date))
    except ValueError:
        return None
