"""From a radiograph as it was read to an upright chest of known size, with its lung fields."""

from dataclasses import dataclass, replace

import numpy as np
import SimpleITK as sitk

from ildcad.errors import InputError
from ildcad.io.arrays import array_view
from ildcad.io.pose import TURNS, Pose
from ildcad.io.radiographs import Radiograph
from ildcad.radiograph.framing import Box
from ildcad.radiograph.given_lungs import lung_labels
from ildcad.radiograph.lung_fields import LEFT, RIGHT, Look, look_twice, shipped_network

TYPICAL_WIDTH_MM = 298  # across both lungs: the median of 152 NIH adults
PLAUSIBLE_WIDTH_MM = (80, 450)  # newborn to the largest adult
SURE = 0.9
SIDES = {RIGHT: "right", LEFT: "left"}


@dataclass(frozen=True)
class Chest:
    radiograph: Radiograph
    """Turned upright and given a pixel size, where the input lacked either."""
    lungs: sitk.Image
    """On the grid of ``radiograph.image``: 1 right, 2 left, without what lies behind heart and diaphragm."""
    cautions: tuple[str, ...] = ()

    @property
    def labels(self) -> np.ndarray:
        """A read-only rows x columns view of ``lungs``."""
        return array_view(self.lungs)

    @property
    def pixel_mm(self) -> np.ndarray:
        """Between rows, and between columns."""
        return np.array(self.radiograph.image.GetSpacing()[::-1])


def find_chest(radiograph: Radiograph, lungs: sitk.Image | None = None) -> Chest:
    """Find the lung fields, refusing what is not a frontal chest.

    ``lungs``, a mask on the grid of ``radiograph.image`` with one label or two, replaces the automatic ones. Whoever
    drew it has seen a chest, so the image is then never refused.
    """
    seen, pose, is_inverted = _best_look(radiograph.pixels)
    cautions = []
    if pose != Pose() or is_inverted:
        radiograph = radiograph.posed(pose, is_inverted)
        cautions.append("The image was stored turned or as a negative, and was corrected. Check right and left.")
    if lungs is not None:
        labels = lung_labels(pose.apply(sitk.GetArrayFromImage(lungs)))
    elif seen.frontal_chest < 0.5 or not (labels := seen.labels(radiograph.pixels.shape)).any():
        raise InputError(
            "No frontal chest was found: this looks like a lateral view or another body part. "
            "Give a PA or AP chest radiograph; if it is one, supply its lung fields with --lungs."
        )
    missing = [side for label, side in SIDES.items() if not (labels == label).any()]
    cautions += [f"No {side} lung field was found, so that side was not assessed." for side in missing]
    if seen.frontal_chest >= 0.5 and seen.mirrored > SURE:
        cautions.append("The heart appears to lie on the right. If the image is mirrored, right and left are swapped.")
    if radiograph.view == "AP" or (not radiograph.view and seen.frontal_chest >= 0.5 and seen.ap > 0.5):
        certainty = "is" if radiograph.view else "looks like"
        cautions.append(f"This {certainty} an AP view. Shallow inspiration and overlying tissue can mimic disease.")

    # One lung is about two fifths of the chest's width.
    width_mm = Box.around(labels).shape[1] * radiograph.image.GetSpacing()[0] / (0.4 if missing else 1)
    if not (radiograph.has_spacing and PLAUSIBLE_WIDTH_MM[0] <= width_mm <= PLAUSIBLE_WIDTH_MM[1]):
        problem = "The stated pixel size is implausible" if radiograph.has_spacing else "No pixel size is stated"
        image = sitk.Image(radiograph.image)
        image.SetSpacing([size * TYPICAL_WIDTH_MM / width_mm for size in image.GetSpacing()])
        radiograph = replace(radiograph, image=image, has_spacing=False)
        cautions.append(f"{problem}; it was estimated as {image.GetSpacing()[0]:.3f} mm from an adult chest's width.")
    return Chest(radiograph, radiograph.like(labels), tuple(cautions))


def _best_look(pixels: np.ndarray) -> tuple[Look, Pose, bool]:
    """The image as it is; or, if that is no upright chest, the turn and polarity under which it surely is one."""
    network = shipped_network()
    as_stored = look_twice(network, pixels)
    if as_stored.frontal_chest >= 0.5:
        return as_stored, Pose(), False
    tries = [(turn, is_inverted) for is_inverted in (False, True) for turn in TURNS][1:]
    looks = [look_twice(network, turn.apply(-pixels if is_inverted else pixels)) for turn, is_inverted in tries]
    seen, (pose, is_inverted) = max(zip(looks, tries, strict=True), key=lambda pair: pair[0].frontal_chest)
    if seen.frontal_chest < SURE:
        return as_stored, Pose(), False
    if seen.mirrored > SURE and pose != Pose():  # rows and columns swapped, or stored from the bottom up
        pose = pose.then(Pose(flip_columns=True))
        seen = look_twice(network, pose.apply(-pixels if is_inverted else pixels))
    return seen, pose, is_inverted
