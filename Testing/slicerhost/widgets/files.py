"""Reading and writing files through ``slicer.util``, and the DICOM database."""

from pathlib import Path
from typing import Any

import numpy as np
import slicer
import vtk
from PySide6.QtCore import QObject
from vtk.util.numpy_support import numpy_to_vtk

from Testing.slicerhost.pythonqt.standin import StandIn

PICTURES = (".png", ".jpg", ".jpeg", ".tif", ".tiff")


def _read_with_simpleitk(files: list[Path], name: str, node_class: str) -> Any:
    """The wheel's ITK lacks these readers. As on the desktop, a 2D image becomes one axial slice."""
    import SimpleITK as sitk

    image = sitk.ReadImage([str(file) for file in files] if len(files) > 1 else str(files[0]))
    if image.GetDimension() == 2:
        image = sitk.JoinSeries(image)
    ijk_to_lps = np.eye(4)
    ijk_to_lps[:3, :3] = np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing()
    ijk_to_lps[:3, 3] = image.GetOrigin()
    if image.GetNumberOfComponentsPerPixel() > 1:
        node_class = "vtkMRMLVectorVolumeNode"
    ijk_to_ras = np.diag([-1, -1, 1, 1]) @ ijk_to_lps
    return slicer.util.addVolumeFromArray(sitk.GetArrayFromImage(image), ijk_to_ras, name, node_class)


class qSlicerCoreIOManager(StandIn, QObject):
    def loadNodes(self, kind: str, properties: dict[str, Any], loaded: Any, messages: Any = None) -> bool:
        file = Path(properties["fileName"])
        if kind == "SceneFile":
            return slicer.mrmlScene.ReadFromMRB(str(file), properties.get("clear", False))
        if kind != "VolumeFile":
            raise NotImplementedError(f"The host reads no {kind}.")
        name, is_labelmap = properties.get("name", file.name.split(".")[0]), bool(properties.get("labelmap"))
        if file.suffix.lower() in (*PICTURES, ".dcm"):
            node = _read_with_simpleitk([file], name, f"vtkMRML{'LabelMap' if is_labelmap else 'Scalar'}VolumeNode")
            node.AddDefaultStorageNode()
            node.GetStorageNode().SetFileName(str(file))
        else:
            node = slicer.modules.volumes.logic().AddArchetypeVolume(str(file), name, int(is_labelmap))
        if node:
            loaded.AddItem(node)
            if properties.get("show", True):
                show(node)
        return node is not None

    def saveNodes(self, kind: str, properties: dict[str, Any], messages: Any = None) -> bool:
        if kind != "SceneFile":
            raise NotImplementedError(f"The host writes no {kind}.")
        return slicer.mrmlScene.WriteToMRB(str(properties["fileName"]))


def show(node: Any) -> None:
    logic = slicer.app.applicationLogic()
    selection = logic.GetSelectionNode()
    is_labelmap = node.IsA("vtkMRMLLabelMapVolumeNode")
    (selection.SetActiveLabelVolumeID if is_labelmap else selection.SetActiveVolumeID)(node.GetID())
    logic.PropagateVolumeSelection()


class ctkDICOMDatabase(StandIn, QObject):
    isOpen = True

    def __init__(self) -> None:
        super().__init__()
        self._files: dict[str, str] = {}

    def fileForInstance(self, uid: str) -> str:
        return self._files.get(uid, "")

    def load_series(self, files: list[Path], name: str) -> Any:
        """What Slicer's DICOM browser leaves in the scene: a volume that names its instances, and has no file."""
        import pydicom

        headers = {file: pydicom.dcmread(file, stop_before_pixels=True) for file in files}
        if len(files) > 1:
            normal = np.cross(*np.reshape(headers[files[0]].ImageOrientationPatient, (2, 3)))
            files = sorted(files, key=lambda file: normal @ headers[file].ImagePositionPatient)
        uids = [str(headers[file].SOPInstanceUID) for file in files]
        self._files.update(zip(uids, map(str, files), strict=True))
        node = _read_with_simpleitk(files, name, "vtkMRMLScalarVolumeNode")
        node.SetAttribute("DICOM.instanceUIDs", " ".join(uids))
        show(node)
        if len(files) > 1:
            _add_acquisition_transform(node, np.array([headers[file].ImagePositionPatient for file in files]))
        return node


def _add_acquisition_transform(node: Any, positions: np.ndarray) -> None:
    """ITK stacks slices squarely and evenly. Slicer then moves each to its true place with a grid transform."""
    axes = vtk.vtkMatrix4x4()
    node.GetIJKToRASDirectionMatrix(axes)
    step = slicer.util.arrayFromVTKMatrix(axes)[:3, 2] * node.GetSpacing()[2]
    moves = positions * (-1, -1, 1) - (node.GetOrigin() + np.outer(np.arange(len(positions)), step))
    if np.abs(moves).max() <= 1e-3:
        return
    spacing = np.multiply(node.GetSpacing(), (*node.GetImageData().GetDimensions()[:2], 1))
    grid = vtk.vtkImageData(dimensions=(2, 2, len(moves)), spacing=spacing.tolist(), origin=node.GetOrigin())
    grid.GetPointData().SetScalars(numpy_to_vtk(moves.repeat(4, axis=0), deep=True))
    parent = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLGridTransformNode")
    parent.SetAndObserveTransformToParent(
        slicer.vtkOrientedGridTransform(displacement_grid_data=grid, grid_direction_matrix=axes)
    )
    node.SetAndObserveTransformNodeID(parent.GetID())
