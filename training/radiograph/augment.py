"""Random changes that stand in for other hospitals, machines and patients."""

import numpy as np
import torch
from PIL import Image, ImageDraw
from torch.nn import functional as F

from ildcad.radiograph.framing import Box, resized

Random = np.random.Generator


def smooth_noise(random: Random, shape: tuple[int, ...], cells: int | np.integer) -> np.ndarray:
    """Noise of about unit spread, with ``cells`` independent values along each side."""
    coarse = torch.from_numpy(random.standard_normal((1, 1, cells, cells), np.float32))
    return F.interpolate(coarse, shape[-2:], mode="bicubic" if cells < 12 else "bilinear")[0, 0].numpy()


def blurred(pixels: np.ndarray, factor: float) -> np.ndarray:
    small = (max(2, round(pixels.shape[0] / factor)), max(2, round(pixels.shape[1] / factor)))
    return resized(resized(pixels, small), (pixels.shape[0], pixels.shape[1]))


def warped(random: Random, layers: np.ndarray, box: Box, size: int, turn: float, bend: float) -> np.ndarray:
    """A box of layers x rows x columns at ``size`` squared, turned by about ``turn`` degrees and smoothly bent."""
    angle = np.radians(random.normal(0, turn))
    along = np.linspace(-0.5, 0.5, 5, dtype=np.float32)
    x, y = np.meshgrid(along, along) + random.normal(0, bend, (2, 5, 5))
    x, y = np.cos(angle) * x - np.sin(angle) * y, np.sin(angle) * x + np.cos(angle) * y
    columns = ((box.left + box.right) / 2 + x * box.shape[1]) / layers.shape[2]
    rows = ((box.top + box.bottom) / 2 + y * box.shape[0]) / layers.shape[1]
    knots = torch.from_numpy(2 * np.array([[columns, rows]], np.float32) - 1)
    coarse = F.interpolate(knots, 33, mode="bicubic", align_corners=True)
    grid = F.interpolate(coarse, size, mode="bilinear", align_corners=True).permute(0, 2, 3, 1)
    source = torch.from_numpy(layers.astype(np.float32))[None]
    return F.grid_sample(source, grid, padding_mode="border", align_corners=False)[0].numpy()


def processed(random: Random, pixels: np.ndarray, strength: float) -> np.ndarray:
    """Vendor processing: a gain for each band of detail, uneven exposure, and noise."""
    fine, coarse = blurred(pixels, random.uniform(1.5, 4)), blurred(pixels, pixels.shape[0] / random.uniform(6, 24))
    gains = np.exp(random.normal(0, strength, 2)).astype(np.float32)
    result = coarse + gains[0] * (fine - coarse + gains[1] * (pixels - fine))
    spread = result.std()
    result += smooth_noise(random, pixels.shape, 3) * float(spread * strength * random.uniform(0, 0.5))
    if random.random() < 0.4:
        result += random.standard_normal(pixels.shape, np.float32) * float(spread * random.uniform(0, 0.06))
    return result


def softened(random: Random, pixels: np.ndarray) -> np.ndarray:
    """Coarser pixels or a vendor's noise reduction, often with the contrast of larger detail raised."""
    draw = random.random()
    if draw < 0.35:
        pixels = blurred(pixels, random.uniform(1, 2.2))
    elif draw < 0.6:
        smooth = blurred(pixels, random.uniform(1.5, 3))
        detail = pixels - smooth
        noise = float(np.median(np.abs(detail)) * random.uniform(1, 5)) + 1e-6
        pixels = smooth + detail**3 / (detail**2 + noise**2)
    if random.random() < 0.35:
        pixels = pixels + float(random.uniform(0, 1.2)) * (pixels - blurred(pixels, random.uniform(6, 40)))
    return pixels


def with_clutter(random: Random, pixels: np.ndarray) -> np.ndarray:
    """Leads, tubes, devices and burnt-in lettering."""
    size = pixels.shape[0]
    drawn = Image.new("L", (2 * size, 2 * size))
    pen = ImageDraw.Draw(drawn)
    t = np.linspace(0, 1, 30)[:, None]
    for _ in range(random.integers(1, 5)):
        a, b, c = random.uniform(-0.4, 2.4, (3, 2)) * size
        curve = (1 - t) ** 2 * a + 2 * t * (1 - t) * b + t**2 * c
        shade, radius = int(random.uniform(60, 255)), random.uniform(0.01, 0.1) ** 1.2 * size
        pen.line(curve.ravel().tolist(), shade, int(random.uniform(0.006, 0.025) * size))
        pen.ellipse([*(c - radius), *(c + radius)], 255)
    place = random.uniform(0, 2 * size, 2)
    pen.text((place[0], place[1]), str(random.choice(["L", "R", "AP", "PA 12", "A"])), 255, font_size=size // 9)
    return pixels + np.asarray(drawn.reduce(2), np.float32) * float(pixels.std() * random.uniform(0.5, 2) / 255)
