"""A volume of the scene as the radiograph that ``ildcad detect`` would read from its file."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ildcad.io.images import PICTURE_SUFFIXES
from ildcad.io.planes import grid_in_itk
from ildcad.io.radiographs import Radiograph, radiograph_from_image, read_radiograph
from ildslicer.worker.snapshot import Snapshot


def radiograph_from_scene(snapshot: Snapshot, spacing_mm: tuple[float, float] | None = None) -> Radiograph:
    return radiograph_and_file(snapshot, spacing_mm)[0]


def radiograph_and_file(snapshot: Snapshot, spacing_mm: tuple[float, float] | None) -> tuple[Radiograph, Path | None]:
    """The radiograph, and its DICOM file if it is still as that holds it.

    Slicer's readers drop a DICOM file's view, polarity and orientation, and take a picture's dpi as its pixel size.
    So the file has the last word, unless the user has since changed the pixels, their size or the way they lie.
    """
    in_scene = radiograph_from_image(snapshot.in_world(), spacing_mm)
    file = snapshot.source_file
    if not (file and (snapshot.dicom_file or file.suffix.lower() in PICTURE_SUFFIXES)):
        return in_scene, None
    loaded, now = grid_in_itk(file, in_scene.input_grid.shape), in_scene.input_grid
    is_resized = in_scene.has_spacing and not np.allclose(
        loaded.spacing[:2], [now.spacing[axis] for axis in now.axes], rtol=1e-3
    )
    if not snapshot.dicom_file:
        return in_scene if is_resized or spacing_mm else replace(in_scene, has_spacing=False), None
    in_file = read_radiograph(file, (now.spacing[now.axes[0]], now.spacing[now.axes[1]]) if is_resized else spacing_mm)
    if loaded.pose == now.pose and _has_same_pixels(in_file, in_scene):
        return in_file, file
    image = sitk.Image(in_scene.image)
    if not is_resized:
        image.SetSpacing(in_file.image.GetSpacing()[:: 1 if in_file.pose.transpose == in_scene.pose.transpose else -1])
    has_spacing = in_file.has_spacing
    return replace(in_scene, image=image, has_spacing=has_spacing, view=in_file.view, identity=in_file.identity), None


def _has_same_pixels(first: Radiograph, second: Radiograph) -> bool:
    """Apart from rescaling and inversion."""
    one, other = (radiograph.pose.undo(radiograph.pixels) for radiograph in (first, second))
    return (
        one.shape == other.shape and abs(np.corrcoef(one[::7, ::7].ravel(), other[::7, ::7].ravel())[0, 1]) > 1 - 1e-7
    )
