import numpy as np
import pytest
import SimpleITK as sitk
import slicer
import vtk

from ildslicer import segmentations, volumes


def ramp():
    """Oblique, with a value that is linear in position, so that interpolation is exact."""
    image = sitk.Image(40, 36, 20, sitk.sitkFloat32)
    image.SetSpacing((1.5, 2.0, 3.0))
    image.SetOrigin((-20.0, 10.0, 5.0))
    image.SetDirection(sitk.Euler3DTransform((0, 0, 0), 0.1, -0.2, 0.3).GetMatrix())
    k, j, i = np.indices((20, 36, 40))
    filled = sitk.GetImageFromArray((i + 2 * j + 4 * k).astype(np.float32))
    filled.CopyInformation(image)
    return filled


def under(node, transform):
    parent = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLTransformNode")
    parent.SetAndObserveTransformToParent(transform)
    node.SetAndObserveTransformNodeID(parent.GetID())


def linear(shear):
    transform = vtk.vtkTransform()
    transform.SetMatrix([1, 0, 0, 12, 0, 1, shear, -7, 0, 0, 1, 30, 0, 0, 0, 1])
    transform.RotateZ(20)
    return transform


def bent():
    source, target = vtk.vtkPoints(), vtk.vtkPoints()
    for index, corner in enumerate(np.random.default_rng(0).uniform(-100, 100, (9, 3))):
        source.InsertNextPoint(corner)
        target.InsertNextPoint(np.add(corner, (index % 3 * 4, 5, index % 2 * 6)))
    transform = vtk.vtkThinPlateSplineTransform(source_landmarks=source, target_landmarks=target)
    transform.SetBasisToR()
    return transform


def test_a_volume_lies_where_slicer_itself_would_load_it(user, tmp_path):
    sitk.WriteImage(ramp(), tmp_path / "ramp.nrrd")
    loaded, made = vtk.vtkMatrix4x4(), vtk.vtkMatrix4x4()
    node = slicer.util.loadVolume(str(tmp_path / "ramp.nrrd"))
    node.GetIJKToRASMatrix(loaded)
    volumes.volume_from_image(ramp(), "made").GetIJKToRASMatrix(made)
    np.testing.assert_allclose(slicer.util.arrayFromVTKMatrix(made), slicer.util.arrayFromVTKMatrix(loaded), atol=1e-9)
    back = volumes.snapshot(node).in_world()
    assert back.IsSameImageGeometryAs(ramp())
    assert np.array_equal(sitk.GetArrayFromImage(back), sitk.GetArrayFromImage(ramp()))
    assert volumes.source_file(node) == tmp_path / "ramp.nrrd"


@pytest.mark.parametrize("make", [lambda: linear(0), lambda: linear(0.4), bent], ids=["rigid", "tilted", "non-linear"])
def test_parent_transforms_count(user, make):
    node = volumes.volume_from_image(ramp(), "ramp")
    before = volumes.version(node)
    under(node, transform := make())
    assert volumes.version(node) != before
    image = volumes.snapshot(node).in_world()
    axes = np.reshape(image.GetDirection(), (3, 3))
    np.testing.assert_allclose(axes.T @ axes, np.eye(3), atol=1e-6)
    for i, j, k in [(5, 6, 4), (30, 20, 15), (20, 30, 9)]:
        ras = transform.TransformPoint(volumes.flipped(ramp().TransformIndexToPhysicalPoint((i, j, k))))
        assert image.EvaluateAtPhysicalPoint(volumes.flipped(ras).tolist()) == pytest.approx(i + 2 * j + 4 * k, abs=0.1)


def test_labels_survive_a_segmentation_and_a_saved_scene(user, tmp_path):
    labels = np.zeros((20, 36, 40), np.uint8)
    labels[3:9, 4:20, 5:15], labels[8:12, 10:30, 22:35] = 2, 5
    image = sitk.GetImageFromArray(labels)
    image.CopyInformation(ramp())
    volumes.volume_from_image(ramp(), "ramp")
    segmentations.segmentation_from_labels(image, {2: ("two", (1, 0, 0)), 5: ("five", (0, 1, 0))}, "mask")
    user.save_and_reopen(tmp_path / "scene.mrb")
    mask, reference = slicer.util.getNode("mask"), slicer.util.getNode("ramp")
    assert np.array_equal(segmentations.labels_from_segmentation(mask, reference), labels)
