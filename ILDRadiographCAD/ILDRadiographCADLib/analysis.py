"""Runs the analysis of the selected radiograph, and puts its result into the scene."""

from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk
import slicer
from slicer.i18n import tr as _

from ildcad.io.pose import Pose
from ildcad.radiograph.subtlety import SUBTLETY_COLOURS
from ILDRadiographCADLib import jobs
from ILDRadiographCADLib.layout import MAP_VIEW, REFERENCE_VIEW, VIEWS
from ILDRadiographCADLib.state import RadiographCase, Settings
from ildslicer import overlays, segmentations, views, volumes
from ildslicer.model_picker import model_path
from ildslicer.module import ModuleWidget
from ildslicer.state import mark_as_results, remove_nodes
from ildslicer.worker.shared import StampedFile

REGION_COLOUR = (0.55, 0.85, 1.0)


def shipped_models() -> dict[str, str]:
    return {"radiograph.npz": _("Default"), "radiograph-paper.npz": _("The 2007 paper's method")}


def grades() -> segmentations.Segments:
    names = (_("Obvious"), _("Relatively obvious"), _("Subtle"), _("Very subtle"), _("Abnormal, not graded"))
    return {grade: (names[grade - 1], overlays.rgb(colour)) for grade, colour in SUBTLETY_COLOURS.items()}


class Analysis:
    def __init__(self, module: ModuleWidget) -> None:
        self._module = module
        self._jobs = module.jobs
        self.settings = Settings(module.logic)
        self.case = RadiographCase(lambda: [self.settings.radiograph])

    def load_example(self) -> None:
        def add(images: tuple[sitk.Image, sitk.Image]) -> None:
            self.settings.radiograph = volumes.volume_from_image(images[0], _("Phantom radiograph"))
            volumes.volume_from_image(images[1], _("Phantom disease"), labels=True)

        self._jobs.run(jobs.make_example, on_done=add)

    def run(self, out: Path | None = None) -> None:
        """Analyse with the present options. With ``out``, also write the files that ``ildcad detect`` writes."""
        radiograph, case = self.settings.radiograph, self.case.fixed()
        is_corrected, reference = case.uses_corrected_lungs, case.given_reference

        def done(result: jobs.Result) -> None:
            _store(result, case, radiograph)
            if out:
                self._jobs.say(_("Saved in {folder}").format(folder=out))

        with self._jobs.explaining():
            request = jobs.Request(
                volumes.shared("radiograph", radiograph),
                StampedFile.of(model_path(self._module, shipped_models())),
                case.spacing_mm,
                segmentations.shared_mask("lung fields", case.given_lungs, case.image if is_corrected else radiograph),
                Pose(*case.pose) if is_corrected else None,
            )
            self._jobs.run(
                jobs.analyse,
                request,
                segmentations.shared_mask("reference", reference, radiograph),
                bool(reference) and segmentations.has_own_values(reference),
                (out, radiograph.GetName()) if out else None,
                on_done=done,
                needs=[radiograph, case.given_lungs, reference],
            )


def _store(result: jobs.Result, case: RadiographCase, radiograph: Any) -> None:
    name = radiograph.GetName()

    def outline(labels: sitk.Image, segments: segmentations.Segments, what: str, node: Any) -> Any:
        node = segmentations.segmentation_from_labels(labels, segments, f"{name} - {what}", node)
        views.restrict_to(node, VIEWS)
        return node

    lungs = segmentations.lung_segments()
    if case.corrected_lungs and case.image and not np.allclose(case.image.GetSpacing(), result.grid.spacing):
        # The correction belongs to pixels, so it follows them to their new size.
        labels = segmentations.labels_from_segmentation(case.corrected_lungs, case.image)
        outline(result.grid.image(labels), lungs, _("corrected lung fields"), case.corrected_lungs)
    upright = f"{name} - {_('upright')}"
    if result.image:
        case.image = volumes.volume_from_image(result.image, upright, case.image, auto_window=False)
    else:
        case.image = volumes.volume_from_data(
            radiograph.GetImageData(), result.grid, upright, case.image, auto_window=False
        )
    low, high = result.window
    views.set_window(case.image, high - low, (high + low) / 2)
    case.probability = volumes.volume_from_image(
        result.probability, f"{name} - {_('probability')}", case.probability, auto_window=False
    )
    table = overlays.colour_table("ILD probability", np.column_stack([result.colours, np.ones(len(result.colours))]))
    overlays.colour_by(case.probability, table, 0, 1, _("Probability"), "%.2f")
    case.lungs = outline(result.lungs, lungs, _("lung fields"), case.lungs)
    case.lungs.GetDisplayNode().SetSliceIntersectionThickness(2)
    regions = {region["number"]: (region["name"].capitalize(), REGION_COLOUR) for region in result.summary["regions"]}
    case.regions = outline(result.regions, regions, _("regions"), case.regions)
    views.restrict_to(case.regions, [MAP_VIEW])
    if result.reference is None:
        remove_nodes(case.reference)
    else:
        present = np.flatnonzero(np.bincount(sitk.GetArrayViewFromImage(result.reference).ravel())[1:]) + 1
        shown = {grade: grades()[grade] for grade in present.tolist()}
        case.reference = outline(result.reference, shown, _("reference"), case.reference)
        _fill_beside_the_map(case.reference)
    labels = sitk.GetArrayViewFromImage(result.regions)[0]
    case.boxes = [_box(inside, result.regions) for inside in (labels > 0, *(labels == number for number in regions))]
    mark_as_results(case.image, case.probability, case.lungs, case.regions, case.reference)
    case.pose = list(result.pose)
    case.summary = result.summary


def _fill_beside_the_map(reference: Any) -> None:
    """Over the map it stays an outline, because a fill would change the map's colours."""
    views.restrict_to(reference, [MAP_VIEW])
    if reference.GetNumberOfDisplayNodes() == 1:
        filled = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationDisplayNode")
        filled.SetViewNodeIDs([f"vtkMRMLSliceNode{REFERENCE_VIEW}"])
        filled.SetOpacity2DFill(0.25)
        reference.AddAndObserveDisplayNodeID(filled.GetID())


def _box(inside: np.ndarray, image: sitk.Image) -> list[float] | None:
    columns, rows = (np.flatnonzero(inside.any(axis=axis)) for axis in (0, 1))
    if not len(rows):
        return None
    corners = np.array([image.TransformIndexToPhysicalPoint((int(columns[i]), int(rows[i]), 0)) for i in (0, -1)])
    return [*volumes.flipped(corners.mean(axis=0)).tolist(), *np.ptp(corners, axis=0)[[0, 2]].tolist()]
