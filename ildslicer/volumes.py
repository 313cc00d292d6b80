"""Volume nodes as SimpleITK images and back. Slicer works in RAS and ``ildcad`` in LPS; they meet only here."""

import itertools
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk
import slicer
import vtk
from slicer.i18n import tr as _
from vtk.util.numpy_support import get_vtk_array_type, numpy_to_vtk, vtk_to_numpy

from ildcad.errors import InputError
from ildcad.io.grid import Grid
from ildcad.io.stacking import SAME_POSITION_MM, Stacking
from ildslicer.runner import runner
from ildslicer.worker.shared import Shared
from ildslicer.worker.snapshot import Snapshot, Voxels, grid_round

FLIP = np.diag([-1.0, -1.0, 1.0, 1.0])
WARP_SAMPLES = 40
"""Across a slice, a non-linear transform is sampled this often. Along the stack, it is sampled at every slice."""


def flipped(points: Sequence[float] | np.ndarray) -> np.ndarray:
    """RAS points as LPS, or LPS points as RAS."""
    return np.multiply(points, (-1.0, -1.0, 1.0))


def ijk_to_ras(grid: Grid) -> Any:
    """As a ``vtkMatrix4x4``. A 2D grid becomes one axial slice, as when Slicer loads a picture."""
    n = len(grid.size)
    ijk_to_lps = np.eye(4)
    ijk_to_lps[:n, :n] = np.reshape(grid.direction, (n, n)) * grid.spacing
    ijk_to_lps[:n, 3] = grid.origin
    return slicer.util.vtkMatrixFromArray(FLIP @ ijk_to_lps)


def volume_from_image(
    image: sitk.Image | Voxels, name: str, node: Any = None, labels: bool = False, auto_window: bool = True
) -> Any:
    """Copy a scalar image into ``node``, or into a new node, with no parent transform.

    Turn ``auto_window`` off if the window is set afterwards: Slicer takes half a second to find one for a CT.
    """
    voxels = image if isinstance(image, Voxels) else Voxels.of(image)
    data = vtk.vtkImageData()
    data.SetDimensions(*voxels.grid.size, *(1,) * (3 - len(voxels.grid.size)))
    kind = np.int16 if voxels.array.dtype == np.int8 else voxels.array.dtype  # Slicer cannot save signed bytes.
    data.AllocateScalars(get_vtk_array_type(kind), 1)
    vtk_to_numpy(data.GetPointData().GetScalars()).reshape(voxels.array.shape)[:] = voxels.array
    return volume_from_data(data, voxels.grid, name, node, labels, auto_window)


def volume_from_data(
    data: Any, grid: Grid, name: str, node: Any = None, labels: bool = False, auto_window: bool = True
) -> Any:
    """As ``volume_from_image``, for a ``vtkImageData``, which is shared and not copied."""
    if node is None:
        node = slicer.mrmlScene.AddNewNodeByClass(f"vtkMRML{'LabelMap' if labels else 'Scalar'}VolumeNode")
    node.CreateDefaultDisplayNodes()
    if not auto_window:
        node.GetDisplayNode().AutoWindowLevelOff()
    with slicer.util.NodeModify(node):
        node.SetName(name)
        node.SetAndObserveTransformNodeID(None)
        node.SetIJKToRASMatrix(ijk_to_ras(grid))
        node.SetAndObserveImageData(data)
    return node


def snapshot(node: Any, labels: np.ndarray | None = None) -> Snapshot:
    """A volume's voxels and placement. With ``labels``, an array of the volume's shape takes the voxels' place.

    The voxels are still the node's own, so use the snapshot or hand it to a job at once.
    """
    _require_voxels(node)
    voxels = slicer.util.arrayFromVolume(node) if labels is None else labels
    matrix = vtk.vtkMatrix4x4()
    node.GetIJKToRASMatrix(matrix)
    parent = node.GetParentTransformNode()
    is_warped = bool(parent) and not parent.IsTransformToWorldLinear()
    if parent and not is_warped:
        to_world = vtk.vtkMatrix4x4()
        parent.GetMatrixTransformToWorld(to_world)
        vtk.vtkMatrix4x4.Multiply4x4(to_world, matrix, matrix)
    to_lps = FLIP @ slicer.util.arrayFromVTKMatrix(matrix)
    spacing = np.linalg.norm(to_lps[:3, :3], axis=0)
    geometry = (to_lps[:3, 3], spacing, np.array(voxels.shape[2::-1]), to_lps[:3, :3] / spacing)
    grid = Grid(*(tuple(part.ravel().tolist()) for part in geometry))
    is_labels = labels is not None or bool(node.IsA("vtkMRMLLabelMapVolumeNode"))
    stacking = _stacking(parent, grid) if is_warped else None
    warp = _warp(parent, grid) if is_warped and not stacking else None
    return Snapshot(Voxels(voxels, grid), is_labels, source_file(node), warp, stacking)


def value_at(node: Any, ras: Sequence[float]) -> float | None:
    """The voxel at a point of a volume that has no parent transform, or None outside it."""
    matrix = vtk.vtkMatrix4x4()
    node.GetRASToIJKMatrix(matrix)
    index = [round(coordinate) for coordinate in matrix.MultiplyPoint((*ras, 1))[:3]]
    image = node.GetImageData()
    is_inside = all(0 <= i < length for i, length in zip(index, image.GetDimensions(), strict=True))
    return image.GetScalarComponentAsDouble(*index, 0) if is_inside else None


def version(node: Any) -> Hashable:
    """Changes whenever the node's snapshot would."""
    _require_voxels(node)
    matrix = vtk.vtkMatrix4x4()
    node.GetIJKToRASMatrix(matrix)
    parent = node.GetParentTransformNode()
    placement = (slicer.util.arrayFromVTKMatrix(matrix).tobytes(), parent and parent.GetTransformToWorldMTime())
    return node.GetID(), node.GetImageData().GetMTime(), placement


def shared(slot: str, node: Any) -> Shared[Snapshot]:
    """A volume as a job's argument. It is sent again only if it changed since the last use of ``slot``."""
    return runner().share(slot, version(node), lambda: snapshot(node))


def source_file(node: Any) -> Path | None:
    """The file that a volume was read from, or the first of its DICOM series, if that is still there."""
    uids = (node.GetAttribute("DICOM.instanceUIDs") or "").split()
    database = getattr(slicer, "dicomDatabase", None)
    names = [
        database.fileForInstance(uids[0]) if uids and database and database.isOpen else "",
        node.GetStorageNode().GetFullNameFromFileName() if node.GetStorageNode() else "",
    ]
    return next((Path(name) for name in names if name and Path(name).is_file()), None)


def _require_voxels(node: Any) -> None:
    if not (node.GetImageData() and node.GetImageData().GetPointData().GetScalars()):
        raise InputError(_("{name} holds no image. Choose another volume.").format(name=node.GetName()))


def _moved(transform: Any, lps: np.ndarray) -> np.ndarray:
    before, after = vtk.vtkPoints(), vtk.vtkPoints()
    before.SetData(numpy_to_vtk(flipped(lps), deep=True))
    after.SetDataTypeToDouble()
    transform.TransformPoints(before, after)
    return flipped(vtk_to_numpy(after.GetData()))


def _points(grid: Grid, indices: np.ndarray) -> np.ndarray:
    return (indices * grid.spacing) @ np.reshape(grid.direction, (3, 3)).T + grid.origin


def _stacking(parent: Any, stored: Grid) -> Stacking | None:
    """Where a transform takes each slice, if it keeps them whole and in one line."""
    to_world = vtk.vtkGeneralTransform()
    parent.GetTransformToWorld(to_world)
    across, down = (np.linspace(0, length - 1, 4) for length in stored.size[:2])
    points = _points(stored, np.array(list(itertools.product(range(stored.size[2]), down, across)))[:, ::-1])
    moved = _moved(to_world, points).reshape(stored.size[2], -1, 3)
    bend_mm = np.ptp(moved - points.reshape(moved.shape), axis=1).max()
    off_line_mm = np.linalg.svd(moved[:, 0] - moved[:, 0].mean(axis=0), compute_uv=False)[1:].sum()
    is_stack = bend_mm < SAME_POSITION_MM and off_line_mm < SAME_POSITION_MM * len(moved) ** 0.5
    return Stacking(stored, moved[:, 0]) if is_stack else None


def _warp(parent: Any, stored: Grid) -> tuple[Grid, sitk.Image]:
    to_world, from_world = vtk.vtkGeneralTransform(), vtk.vtkGeneralTransform()
    parent.GetTransformToWorld(to_world)
    parent.GetTransformFromWorld(from_world)
    lattice = np.array(list(itertools.product(*(np.linspace(0, length - 1, 5) for length in stored.size))))
    world = grid_round(_moved(to_world, _points(stored, lattice)), stored)
    size = np.minimum(world.size, (WARP_SAMPLES, WARP_SAMPLES, world.size[2]))
    spacing = np.multiply(world.spacing, np.maximum(np.subtract(world.size, 1), 1) / np.maximum(size - 1, 1))
    coarse = Grid(world.origin, tuple(spacing.tolist()), tuple(size.tolist()), world.direction)
    points = _points(coarse, np.indices(coarse.shape).reshape(3, -1)[::-1].T)
    displacements = coarse.image((_moved(from_world, points) - points).reshape(*coarse.shape, 3))
    return world, displacements
