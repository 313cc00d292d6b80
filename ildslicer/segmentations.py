"""Label images as segmentation nodes and back."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import SimpleITK as sitk
import slicer
import vtk
from slicer.i18n import tr as _
from vtk.util.numpy_support import numpy_to_vtk, vtk_to_numpy

from ildcad.io.grid import Grid
from ildslicer import volumes
from ildslicer.runner import runner
from ildslicer.worker.shared import Shared
from ildslicer.worker.snapshot import Snapshot

Colour = Sequence[float]
Segments = Mapping[int, tuple[str, Colour]]
"""The name and colour of each label value. A segment's ID is its value, as text."""

WHITE = (1.0, 1.0, 1.0)


def lung_segments(colour: Colour = WHITE) -> Segments:
    return {1: (_("Right lung"), colour), 2: (_("Left lung"), colour)}


def _labelmap_name() -> str:
    return slicer.vtkSegmentationConverter.GetSegmentationBinaryLabelmapRepresentationName()


def segmentation_from_labels(labels: sitk.Image, segments: Segments, name: str, node: Any = None) -> Any:
    """Replace the segments of ``node``, or of a new node, which shows them as outlines."""
    voxels = sitk.GetArrayViewFromImage(labels).astype(np.uint8, copy=False)
    labelmap = slicer.vtkOrientedImageData()
    labelmap.SetDimensions(*labels.GetSize(), *(1,) * (3 - labels.GetDimension()))
    labelmap.GetPointData().SetScalars(numpy_to_vtk(voxels.ravel(), deep=True))
    labelmap.SetImageToWorldMatrix(volumes.ijk_to_ras(Grid.of(labels)))
    if node is None:
        node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode")
        node.CreateDefaultDisplayNodes()
        node.GetDisplayNode().SetVisibility2DFill(False)
    converter, segmentation = slicer.vtkSegmentationConverter, node.GetSegmentation()
    with slicer.util.NodeModify(node):
        node.SetName(name)
        node.SetAndObserveTransformNodeID(None)
        segmentation.RemoveAllSegments()
        geometry = converter.SerializeImageGeometry(labelmap)
        segmentation.SetConversionParameter(converter.GetReferenceImageGeometryParameterName(), geometry)
        for value, (segment_name, colour) in segments.items():
            segment = slicer.vtkSegment()
            segment.SetName(segment_name)
            segment.SetColor(*colour)
            segment.SetLabelValue(value)
            segment.AddRepresentation(_labelmap_name(), labelmap)
            segmentation.AddSegment(segment, str(value))
    return node


def copy_segmentation(node: Any, name: str) -> Any:
    copy = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode", name)
    copy.CreateDefaultDisplayNodes()
    copy.GetDisplayNode().SetVisibility2DFill(False)
    copy.GetSegmentation().DeepCopy(node.GetSegmentation())
    return copy


def has_own_values(mask: Any) -> bool:
    """False for a segmentation made elsewhere, whose segments have no numbers that mean anything."""
    return not mask.IsA("vtkMRMLSegmentationNode") or all(map(str.isdigit, mask.GetSegmentation().GetSegmentIDs()))


def labels_from_segmentation(node: Any, reference: Any) -> np.ndarray:
    """The segments on a volume's grid, in its array's shape.

    Segments made here keep their values. Those of any other segmentation are numbered from 1, in order.
    """
    labels = np.zeros(reference.GetImageData().GetDimensions()[::-1], np.uint8)
    ids = node.GetSegmentation().GetSegmentIDs()
    if not ids:
        return labels
    names, values = vtk.vtkStringArray(), vtk.vtkIntArray()
    for number, segment_id in enumerate(ids, 1):
        names.InsertNextValue(segment_id)
        values.InsertNextValue(int(segment_id) if has_own_values(node) else number)
    node.CreateBinaryLabelmapRepresentation()
    merged = slicer.vtkOrientedImageData()
    slicer.vtkSlicerSegmentationsModuleLogic.GenerateMergedLabelmapInReferenceGeometry(
        node, reference, names, slicer.vtkSegmentation.EXTENT_REFERENCE_GEOMETRY, merged, values
    )
    if not merged.IsEmpty():
        padded = vtk.vtkImageConstantPad()
        padded.SetInputData(merged)
        padded.SetOutputWholeExtent(reference.GetImageData().GetExtent())
        padded.Update()
        labels[:] = vtk_to_numpy(padded.GetOutput().GetPointData().GetScalars()).reshape(labels.shape)
    return labels


def mask_snapshot(mask: Any, reference: Any) -> Snapshot:
    """A segmentation on the grid of the volume ``reference``, or a mask volume on its own grid."""
    if not mask.IsA("vtkMRMLSegmentationNode"):
        return volumes.snapshot(mask, slicer.util.arrayFromVolume(mask))
    parent = reference.GetParentTransformNode()
    if parent and not parent.IsTransformToWorldLinear() and not mask.GetParentTransformNode():
        reference = _own_grid(mask)  # It would otherwise be warped to the volume and back.
    return volumes.snapshot(reference, labels_from_segmentation(mask, reference))


def _own_grid(mask: Any) -> Any:
    """An empty volume outside the scene, with a segmentation's geometry."""
    geometry, ijk_to_ras = slicer.vtkOrientedImageData(), vtk.vtkMatrix4x4()
    segmentation = mask.GetSegmentation()
    described = segmentation.DetermineCommonLabelmapGeometry(segmentation.EXTENT_UNION_OF_SEGMENTS, None)
    slicer.vtkSegmentationConverter.DeserializeImageGeometry(described, geometry, False)
    geometry.GetImageToWorldMatrix(ijk_to_ras)
    for row, position in enumerate(ijk_to_ras.MultiplyPoint((*geometry.GetExtent()[::2], 1))[:3]):
        ijk_to_ras.SetElement(row, 3, position)
    volume = slicer.vtkMRMLScalarVolumeNode()
    volume.SetIJKToRASMatrix(ijk_to_ras)
    slicer.util.updateVolumeFromArray(volume, np.zeros(np.maximum(geometry.GetDimensions()[::-1], 1), np.uint8))
    return volume


def shared_mask(slot: str, mask: Any, reference: Any) -> Shared[Snapshot] | None:
    """``mask_snapshot`` as a job's argument, or None without a mask."""
    if mask is None:
        return None
    return runner().share(
        slot, (mask_version(mask), volumes.version(reference)), lambda: mask_snapshot(mask, reference)
    )


def mask_version(mask: Any) -> Hashable:
    """Changes whenever a mask is edited or moved."""
    if not mask.IsA("vtkMRMLSegmentationNode"):
        return volumes.version(mask)
    segmentation, parent = mask.GetSegmentation(), mask.GetParentTransformNode()
    source = segmentation.GetSourceRepresentationName()
    ids = segmentation.GetSegmentIDs()
    times = tuple(segmentation.GetSegment(segment_id).GetRepresentation(source).GetMTime() for segment_id in ids)
    return mask.GetID(), ids, times, parent and parent.GetTransformToWorldMTime()
