"""What a reader is told. The scales are those of the papers."""

from collections.abc import Mapping

from slicer.i18n import tr as _

from ildcad.evaluation.reading import Reading
from ildcad.evaluation.study import DESIGNS

LISTED_FAILURES = 6


def choices(kind: str) -> dict[str, str]:
    """The label of each of a design's choices."""
    labels = {
        "radiograph": (
            _("Normal, or under 10% of the region"),
            _("Probably normal"),
            _("Equivocal"),
            _("Probably abnormal"),
            _("Obviously abnormal, over 10% of the region"),
        ),
        "reference": (
            _("Massive decrease, over 50%"),
            _("Moderate decrease, 10 to 50%"),
            _("Minor decrease, 2 to 10%"),
            _("Stable, within 2%"),
            _("Minor increase, 2 to 10%"),
            _("Moderate increase, 10 to 50%"),
            _("Massive increase, over 50%"),
            _("Reject: motion, or poor alignment"),
        ),
        "blinded": (_("Decrease, over 2%"), _("Stable, within 2%"), _("Increase, over 2%")),
    }
    return dict(zip(DESIGNS[kind].choices, labels[kind], strict=True))


def title(reading: Reading) -> str:
    count = len(reading.order)
    if reading.item is None:
        return _("{reader}: all {count} are read").format(reader=reading.reader, count=count)
    text = _("{reader}: {number} of {count}, with CAD") if reading.shows_cad else _("{reader}: {number} of {count}")
    return text.format(reader=reading.reader, number=reading.position + 1, count=count)


def prompt(reading: Reading) -> str:
    if reading.can_begin_second_read:
        return _("The second read shows the CAD. Once it has begun, your first answers cannot be changed.")
    if reading.item is None:
        return _("Your answers are saved. Go back to change one.")
    return {
        "radiograph": _("Does the marked region show interstitial disease? Up and Down choose the region."),
        "reference": _("How has the extent of disease changed from the baseline (left) to the follow-up (right)?"),
        "blinded": _("How does the extent of disease on the right compare with that on the left?"),
    }[reading.study.kind]


def cad_verdict(text: str) -> str:
    return _("CAD: {verdict}. Orange marks more disease than on the left, and blue less.").format(verdict=text)


def tables_not_written(error: Exception) -> str:
    return _("Your answer is saved, but the study's tables were not updated. Close them elsewhere. ({error})").format(
        error=error
    )


def left_out(failures: Mapping[str, str]) -> list[str]:
    lines = [_("Left out: {case}. {cause}").format(case=case, cause=cause) for case, cause in failures.items()]
    more = _("{count} cases were left out in all.").format(count=len(lines))
    return lines if len(lines) <= LISTED_FAILURES else [*lines[:LISTED_FAILURES], more]
