"""Label images as segmentation nodes and back."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import SimpleITK as sitk
import slicer
import vtk
from slicer.i18n import tr as _
from vtk.util.numpy_support import numpy_to_vtk, vtk_to_numpy

from ildslicer import volumes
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
    labelmap.SetImageToWorldMatrix(slicer.util.vtkMatrixFromArray(volumes.ijk_to_ras(labels)))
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
        values.InsertNextValue(int(segment_id) if all(map(str.isdigit, ids)) else number)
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
    if mask.IsA("vtkMRMLSegmentationNode"):
        return volumes.snapshot(reference, labels_from_segmentation(mask, reference))
    return volumes.snapshot(mask, slicer.util.arrayFromVolume(mask))


def mask_version(mask: Any) -> Hashable:
    """Changes whenever a mask is edited or moved."""
    if not mask.IsA("vtkMRMLSegmentationNode"):
        return volumes.version(mask)
    segmentation, parent = mask.GetSegmentation(), mask.GetParentTransformNode()
    source = segmentation.GetSourceRepresentationName()
    ids = segmentation.GetSegmentIDs()
    times = tuple(segmentation.GetSegment(segment_id).GetRepresentation(source).GetMTime() for segment_id in ids)
    return mask.GetID(), ids, times, parent and parent.GetTransformToWorldMTime()
