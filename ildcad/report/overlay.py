"""The probability map as a colour overlay (2007, section IV.A)."""

import textwrap

import numpy as np
import SimpleITK as sitk
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from ildcad.radiograph.detection import NOTES, Detection
from ildcad.radiograph.framing import Box, resized

THRESHOLD = 0.15
OPACITY = 0.55
PLASMA = "0d0887 310597 4c02a1 6600a7 7e03a8 9511a1 aa2395 bc3587 cc4778 "
PLASMA += "da5a6a e66c5c f0804e f89540 fdac33 fdc527 f8df25 f0f921"
"""Even samples of the perceptually uniform colour map by Smith and van der Walt (CC0)."""
LONG_SIDE = 1024
PANEL_WIDTH = 250
GREY = (190, 190, 190)


def colours(probability: np.ndarray) -> np.ndarray:
    """RGB from 0 to 255, on a new last axis."""
    table = np.frombuffer(bytes.fromhex(PLASMA), np.uint8).reshape(-1, 3)
    steps = [np.interp(np.linspace(0, 1, 256), np.linspace(0, 1, len(table)), channel) for channel in table.T]
    return np.transpose(steps).round().astype(np.uint8)[np.rint(255 * probability).astype(np.uint8)]


def draw_overlay(detection: Detection, threshold: float = THRESHOLD, opacity: float = OPACITY) -> Image.Image:
    """The upright radiograph with its map and lung contours, a colour bar, the scores and the cautions."""
    chest = draw_chest(detection, threshold, opacity)
    width = max(chest.width, 600) + PANEL_WIDTH
    font = ImageFont.load_default(16)
    lines = [(line, (255, 210, 110)) for text in detection.chest.cautions for line in _wrapped(text, width - 24)]
    lines += [(line, GREY) for line in _wrapped(" ".join(NOTES), width - 24)]
    top = max(chest.height, 680) + 10
    page = Image.new("RGB", (width, top + 22 * len(lines) + 8))
    page.paste(chest)
    _draw_panel(page, width - PANEL_WIDTH + 22, detection, threshold)
    for index, (line, colour) in enumerate(lines):
        ImageDraw.Draw(page).text((12, top + 22 * index), line, colour, font)
    return page


def draw_chest(detection: Detection, threshold: float = THRESHOLD, opacity: float = OPACITY) -> Image.Image:
    """The chest alone, with square pixels. The map is transparent below threshold."""
    chest = detection.chest
    box = Box.around(chest.labels).grown(0.3, chest.labels.shape)
    size_mm = chest.pixel_mm * box.shape
    height, width = np.maximum(np.round(LONG_SIDE * size_mm / size_mm.max()), 1).astype(int).tolist()
    grey = resized(chest.radiograph.pixels[box.slices], (height, width))
    inner = Box.around(lungs := _nearest(chest.labels[box.slices], height, width))
    low, high = np.quantile(grey[inner.slices][::4, ::4], [0.002, 0.998])
    grey = np.clip(15 + 225 * (grey - low) / max(high - low, 1e-6), 0, 255)
    probability = _nearest(sitk.GetArrayViewFromImage(detection.probability)[box.slices], height, width)

    picture = Image.fromarray(grey.astype(np.uint8)).convert("RGB")
    shown = (probability >= threshold) & (lungs > 0)
    picture.paste(Image.fromarray(colours(probability)), Image.fromarray(shown * np.uint8(255 * opacity)))
    soft = np.asarray(Image.fromarray((lungs > 0) * np.uint8(255)).filter(ImageFilter.GaussianBlur(1.2)), np.int16)
    picture.paste("white", Image.fromarray(np.clip(330 - 3 * np.abs(soft - 127), 0, 255).astype(np.uint8)))
    ImageDraw.Draw(picture).text(
        (14, height - 44), "R", "white", ImageFont.load_default(28), stroke_width=2, stroke_fill="black"
    )
    return picture


def _nearest(array: np.ndarray, height: int, width: int) -> np.ndarray:
    rows, columns = (
        ((np.arange(new) + 0.5) * old / new).astype(int) for new, old in zip((height, width), array.shape, strict=True)
    )
    return array[np.ix_(rows, columns)]


def _draw_panel(page: Image.Image, left: int, detection: Detection, threshold: float) -> None:
    pen, font, large = ImageDraw.Draw(page), ImageFont.load_default(16), ImageFont.load_default(22)
    pen.text((left, 16), f"Image score {detection.score:.2f}", "white", large)
    for side, x in (("right", left + 130), ("left", left + 195)):
        pen.text((x, 62), side.title(), GREY, font, "ra")
        for row, region in enumerate(region for region in detection.region_scores if region.side == side):
            if side == "right":
                pen.text((left, 88 + 24 * row), region.zone.title(), GREY, font)
            pen.text((x, 88 + 24 * row), "-" if region.score is None else f"{region.score:.2f}", "white", font, "ra")

    pen.text((left, 222), "Probability of abnormality", GREY, font)
    top, length = 260, 400
    levels = np.repeat(np.linspace(1, 0, length)[:, None], 28, axis=1)
    page.paste(Image.fromarray(colours(levels) * (levels >= threshold)[..., None]), (left, top))
    pen.rectangle((left, top, left + 28, top + length), outline=GREY)
    for level in {0, threshold, 1, *(level for level in (0.4, 0.6, 0.8) if abs(level - threshold) > 0.05)}:
        y = top + round((1 - level) * length)
        pen.line((left + 28, y, left + 34, y), GREY)
        pen.text((left + 40, y), f"{level:.2f}" + ("  clear below" if level == threshold else ""), "white", font, "lm")


def _wrapped(text: str, width_px: int) -> list[str]:
    return textwrap.wrap(text, width_px // 8)
