"""Cone-beam projection against the geometry of a ball."""

import numpy as np
import pytest
import SimpleITK as sitk

from ildcad.simulation.projection import ConeBeam, line_integrals

CENTRE = np.array([40.0, 50.0, -20.0])


def ball(radius=15):
    spacing, origin = np.array([1.0, 1.5, 2.0]), CENTRE - 30
    points = np.indices((31, 41, 61)).T[..., ::-1] * spacing + origin
    image = sitk.GetImageFromArray(np.clip(radius + 0.5 - np.linalg.norm(points - CENTRE, axis=-1), 0, 1).T)
    image.SetSpacing(spacing)
    image.SetOrigin(origin)
    return image


@pytest.mark.parametrize(("is_ap", "distance"), [(False, 900 - 50), (True, 900 + 50)])
def test_what_is_nearer_the_tube_is_magnified_more(is_ap, distance):
    beam = ConeBeam((0, 0, 0), 1000, 100, is_ap, pixel_mm=1, shape=(201, 201))
    np.testing.assert_allclose(beam.positions_mm(CENTRE[None]), [100 + np.array([40, 20]) * 1000 / distance])


@pytest.mark.parametrize("turn", [(0, 0, 0), (5, -8, 12), (0, 0, 90)])
def test_a_ball_is_seen_at_its_position_and_as_thick_as_its_diameter(turn):
    beam = ConeBeam((0, 0, 0), 1000, 100, turn_degrees=turn, pixel_mm=1, shape=(201, 221))
    thickness = sitk.GetArrayFromImage(line_integrals(ball(), beam))
    seen = (np.indices(thickness.shape) * thickness).sum(axis=(1, 2))[::-1] / thickness.sum()
    np.testing.assert_allclose(seen, beam.positions_mm(CENTRE[None])[0], atol=0.1)
    assert thickness.max() == pytest.approx(30, abs=0.5)
