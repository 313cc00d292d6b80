"""Scores and verdicts as a measurement report (TID 1500)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import highdicom as hd
from pydicom import uid
from pydicom.dataset import Dataset
from pydicom.sr.coding import Code

from ildcad.export.pixel_objects import LUNG, NO_UNITS
from ildcad.export.source import Source

SCHEME = "99ILDCAD"
DEVICE_UID = "2.25.170913554826091574313862540713920448617"
IMAGING_PROCEDURE = Code("363679005", "SCT", "Imaging procedure")
COMMENT, DEVICE = Code("121106", "DCM", "Comment"), Code("121007", "DCM", "Device")
LATERALITY = {"right": Code("24028007", "SCT", "Right"), "left": Code("7771000", "SCT", "Left")}
PERCENT, MILLILITRE = Code("%", "UCUM", "percent"), Code("mL", "UCUM", "milliliter")
HOUNSFIELD, MILLIMETRE = Code("[hnsf'U]", "UCUM", "Hounsfield unit"), Code("mm", "UCUM", "millimeter")


@dataclass(frozen=True)
class Finding:
    """What was found in one part of the lungs."""

    name: str
    numbers: Mapping[str, tuple[float | None, Code]]
    side: str = ""
    verdict: str = ""
    comments: Sequence[str] = field(default_factory=tuple)


def score(value: float | None) -> tuple[float | None, Code]:
    return value, NO_UNITS


def _own_code(meaning: str) -> Code:
    """DICOM has no codes for these concepts."""
    return Code("".join(word[:4] for word in meaning.upper().split())[:16], SCHEME, meaning)


def _group(finding: Finding, images: Sequence[Dataset]) -> hd.sr.MeasurementsAndQualitativeEvaluations:
    numbers = [
        hd.sr.Measurement(_own_code(name), round(value, 4), unit)
        for name, (value, unit) in finding.numbers.items()
        if value is not None
    ]
    verdicts = (
        [hd.sr.QualitativeEvaluation(_own_code("Verdict"), _own_code(finding.verdict))] if finding.verdict else []
    )
    group = hd.sr.MeasurementsAndQualitativeEvaluations(
        hd.sr.TrackingIdentifier(uid.generate_uid(None), finding.name),
        finding_sites=[hd.sr.FindingSite(LUNG, LATERALITY.get(finding.side))],
        measurements=numbers,
        qualitative_evaluations=verdicts,
        source_images=[hd.sr.SourceImageForMeasurementGroup.from_source_image(image) for image in images],
    )
    for comment in finding.comments:
        group[0].ContentSequence.append(hd.sr.TextContentItem(COMMENT, comment, "CONTAINS"))
    return group


def structured_report(sources: Sequence[Source], findings: Sequence[Finding], description: str) -> Dataset:
    """Filed in the first source's study. The first finding refers to an image of every source."""
    images = [source.images[len(source.images) // 2] for source in sources]
    device = hd.sr.ObserverContext(
        hd.sr.CodedConcept.from_code(DEVICE), hd.sr.DeviceObserverIdentifyingAttributes(DEVICE_UID, "ildcad")
    )
    content = hd.sr.MeasurementReport(
        hd.sr.ObservationContext(observer_device_context=device),
        IMAGING_PROCEDURE,
        [_group(finding, images if finding is findings[0] else []) for finding in findings],
    )
    evidence = {image.SOPInstanceUID: image for image in images}
    scheme = hd.coding_schemes.CodingSchemeIdentificationItem(SCHEME, "SlicerILD concepts")
    series = sources[0].new_series(4, description)
    return hd.sr.ComprehensiveSR(list(evidence.values()), content, is_complete=True, coding_schemes=[scheme], **series)
