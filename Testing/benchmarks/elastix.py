"""The peer: elastix with the 2010 paper's settings (section III.B)."""

import re
import subprocess
import time
from pathlib import Path

import numpy as np

SHARED = """
(Registration "MultiResolutionRegistration")
(FixedImagePyramid "FixedRecursiveImagePyramid")
(MovingImagePyramid "MovingRecursiveImagePyramid")
(Metric "AdvancedMattesMutualInformation")
(NumberOfHistogramBins 32)
(Optimizer "AdaptiveStochasticGradientDescent")
(ImageSampler "RandomCoordinate")
(NumberOfSpatialSamples 2048)
(NewSamplesEveryIteration "true")
(Interpolator "LinearInterpolator")
(ResampleInterpolator "FinalBSplineInterpolator")
(Resampler "DefaultResampler")
(HowToCombineTransforms "Compose")
(DefaultPixelValue -1024)
(ResultImageFormat "mha")
(ResultImagePixelType "short")
"""
AFFINE = """
(Transform "AffineTransform")
(AutomaticTransformInitialization "true")
(AutomaticScalesEstimation "true")
(NumberOfResolutions 4)
(MaximumNumberOfIterations 512)
(WriteResultImage "false")
"""
BSPLINE = """
(Transform "BSplineTransform")
(FinalGridSpacingInVoxels 8 8 8)
(NumberOfResolutions 5)
(MaximumNumberOfIterations 512 512 512 512 300)
(WriteResultImage "true")
"""


def run_elastix(baseline: Path, followup: Path, folder: Path) -> float:
    """Register, write the result into a new folder, and return the seconds that it took."""
    folder.mkdir()
    command = ["elastix", "-f", baseline, "-m", followup, "-out", folder]
    for name, parameters in (("affine", AFFINE), ("bspline", BSPLINE)):
        (folder / f"{name}.txt").write_text(SHARED + parameters)
        command += ["-p", folder / f"{name}.txt"]
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def moved_points(points: np.ndarray, folder: Path) -> np.ndarray:
    """Where the registration in a folder takes baseline points."""
    np.savetxt(folder / "points.txt", points, header=f"point\n{len(points)}", comments="")
    command = [
        "transformix",
        "-def",
        folder / "points.txt",
        "-tp",
        folder / "TransformParameters.1.txt",
        "-out",
        folder,
    ]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    found = re.findall(r"OutputPoint = \[(.*?)\]", (folder / "outputpoints.txt").read_text())
    return np.array([point.split() for point in found], float)
