"""The MRML scene with the module logics that desktop Slicer would attach to it."""

from pathlib import Path
from typing import Any

import slicer
import vtk

LOGICS = {
    "Colors": "vtkSlicerColorLogic",
    "Volumes": "vtkSlicerVolumesLogic",
    "Markups": "vtkSlicerMarkupsLogic",
    "Segmentations": "vtkSlicerSegmentationsModuleLogic",
    "SubjectHierarchy": "vtkSlicerSubjectHierarchyModuleLogic",
    "Tables": "vtkSlicerTablesLogic",
    "Plots": "vtkSlicerPlotsLogic",
    "Transforms": "vtkSlicerTransformLogic",
    "Models": "vtkSlicerModelsLogic",
}
DISPLAYABLE_MANAGERS = (
    "vtkMRMLModelSliceDisplayableManager",
    "vtkMRMLCrosshairDisplayableManager",
    "vtkMRMLScalarBarDisplayableManager",
    "vtkMRMLColorLegendDisplayableManager",
    "vtkMRMLMarkupsDisplayableManager",
    "vtkMRMLSegmentationsDisplayableManager2D",
)


def create_scene(temporary_folder: str) -> tuple[Any, Any, dict[str, Any]]:
    """The scene, the application logic, and each module's logic by its name."""
    scene = slicer.vtkMRMLScene()
    scene.AddNode(slicer.vtkMRMLCrosshairNode(crosshair_name="default"))
    slicer.vtkMRMLSliceNode.AddDefaultSliceOrientationPresets(scene, True)
    # Reading a scene bundle needs both managers.
    cache = slicer.vtkCacheManager()
    cache.SetRemoteCacheDirectory(temporary_folder + "/cache")
    scene.SetCacheManager(cache)
    scene.SetDataIOManager(slicer.vtkDataIOManager(cache_manager=cache))

    application = slicer.vtkSlicerApplicationLogic()
    application.SetTemporaryPath(temporary_folder)
    application.SetHomeDirectory(temporary_folder)
    application.SetShareDirectory("share")
    Path(temporary_folder, "share/ColorFiles").mkdir(parents=True)
    application.SetMRMLScene(scene)
    application.SetSliceLogics(vtk.vtkCollection())
    application.SetViewLogics(vtk.vtkCollection())
    factory = slicer.vtkMRMLSliceViewDisplayableManagerFactory.GetInstance()
    factory.SetMRMLApplicationLogic(application)
    for name in DISPLAYABLE_MANAGERS:
        factory.RegisterDisplayableManager(name)

    logics = {name: getattr(slicer, kind)() for name, kind in LOGICS.items()}
    application.SetColorLogic(logics["Colors"])
    for name, logic in logics.items():
        logic.SetMRMLApplicationLogic(application)
        application.SetModuleLogic(name, logic)
        logic.SetMRMLScene(scene)
    return scene, application, logics
