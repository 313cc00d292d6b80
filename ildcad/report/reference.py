"""A reference standard as a picture: the CT's projection beside the graded radiograph (2007 paper, figure 2)."""

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFilter, ImageFont

from ildcad.io.arrays import array_view
from ildcad.io.grid import Grid
from ildcad.radiograph.framing import Box
from ildcad.radiograph.subtlety import SUBTLETIES, SUBTLETY_COLOURS
from ildcad.reference.alignment import flat
from ildcad.reference.annotation import Annotation
from ildcad.reference.pair import Pair
from ildcad.reference.polygons import Rings, filled
from ildcad.reference.standard import Standard

SIDE = 720
MARGIN = 1.25
LANDMARK_COLOUR, HIDDEN_COLOUR = "#ffe14d", "#b9a0ff"


def draw_reference(pair: Pair, annotation: Annotation, lesions: Rings | None, standard: Standard) -> Image.Image:
    page = Image.new("RGB", (2 * SIDE + 8, SIDE + 44))
    page.paste(_projection(pair, annotation, lesions))
    page.paste(_radiograph(pair, annotation, standard), (SIDE + 8, 0))
    key = [
        (SUBTLETY_COLOURS[grade], f"{name.capitalize()}, {area:.0f} sq cm")
        for grade, name in SUBTLETIES.items()
        if (area := standard.areas_cm2[name])
    ]
    if standard.hidden_share:
        key.append((HIDDEN_COLOUR, f"Outside the lung fields, {standard.hidden_share:.0%}"))
    pen, font, left = ImageDraw.Draw(page), ImageFont.load_default(16), 12.0
    for colour, text in [*key, ("white", "Lung fields"), (LANDMARK_COLOUR, "Landmarks")]:
        pen.rectangle((left, SIDE + 16, left + 12, SIDE + 28), colour)
        pen.text((left + 18, SIDE + 22), text, "white", font, "lm")
        left += pen.textlength(text, font) + 40
    return page


class _Panel:
    """A square of an image, round the lungs. Positions are (across, down) millimetres from the image's first pixel."""

    def __init__(self, grey: np.ndarray, pixel_mm: np.ndarray, lung_corners: np.ndarray) -> None:
        self.step_mm = MARGIN * np.ptp(lung_corners, axis=0).max() / SIDE
        self.corner = lung_corners.mean(axis=0) - self.step_mm * SIDE / 2
        self._at = (self.corner[:, None] + self.step_mm * np.arange(SIDE)) / pixel_mm[:, None]
        sizes = grey.shape[::-1]
        self._inside = np.outer(*((self._at[axis] > -0.5) & (self._at[axis] < sizes[axis] - 0.5) for axis in (1, 0)))
        edges = (self._at[:, [0, -1]] + 0.5).T.ravel().tolist()
        values = np.asarray(
            Image.fromarray(grey).transform((SIDE, SIDE), Image.Transform.EXTENT, edges, Image.Resampling.BILINEAR)
        )
        low, high = np.quantile(values[::4, ::4][self._inside[::4, ::4]], (0.02, 0.995))
        values = (255 * (values - low) / max(high - low, 1e-6)).clip(0, 255) * self._inside
        self.picture = Image.fromarray(values.astype(np.uint8)).convert("RGB")

    def sampled(self, array: np.ndarray) -> np.ndarray:
        columns, rows = np.rint(self._at).astype(int)
        return array.take(rows, 0, mode="clip").take(columns, 1, mode="clip") * self._inside

    def shade(self, mask: np.ndarray, colour: str, opacity: float) -> None:
        """A tint with a solid edge."""
        if mask.any():
            soft = np.asarray(Image.fromarray(mask * np.uint8(255)).filter(ImageFilter.BoxBlur(1)), np.int16)
            alpha = np.maximum((330 - 3 * np.abs(soft - 127)).clip(0, 255), int(255 * opacity) * mask)
            self.picture.paste(ImageColor.getrgb(colour), Image.fromarray(alpha.astype(np.uint8)))

    def labelled(self, title: str, landmarks: np.ndarray) -> Image.Image:
        pen, font = ImageDraw.Draw(self.picture), ImageFont.load_default(18)
        for number, (x, y) in enumerate((landmarks - self.corner) / self.step_mm, 1):
            pen.circle((x, y), 4, LANDMARK_COLOUR, "black")
            pen.text((x + 7, y - 20), str(number), LANDMARK_COLOUR, font, stroke_width=1, stroke_fill="black")
        for place, text in (((12, 10), title), ((12, SIDE - 30), "R")):
            pen.text(place, text, "white", font, stroke_width=2, stroke_fill="black")
        return self.picture


def _projection(pair: Pair, annotation: Annotation, lesions: Rings | None) -> Image.Image:
    grid = Grid.of(pair.projection)
    first = np.array([grid.origin[0], -grid.axis(2)[-1]])
    grey = np.ascontiguousarray(array_view(pair.projection)[::-1, 0])
    panel = _Panel(grey, np.array(grid.spacing[::2]), flat(pair.lungs.box) - first)
    shadow = np.zeros((SIDE, SIDE), bool)
    for rings in filter(None, () if annotation.is_normal else (annotation.rings(), lesions)):
        shadow |= filled(
            Rings(flat(rings.points) - first - panel.corner, rings.offsets), shadow.shape, np.full(2, panel.step_mm)
        )
    panel.shade(shadow, SUBTLETY_COLOURS[max(SUBTLETIES)], 0.18)
    return panel.labelled("CT projection", flat(np.array([mark.ct for mark in annotation.landmarks])) - first)


def _radiograph(pair: Pair, annotation: Annotation, standard: Standard) -> Image.Image:
    box = Box.around(pair.chest.labels)
    corners = np.array([(box.left, box.top), (box.right, box.bottom + 0.1 * box.shape[0])]) * pair.pixel_mm
    panel = _Panel(pair.chest.radiograph.pixels, pair.pixel_mm, corners)
    lungs, grades = panel.sampled(pair.chest.labels) > 0, panel.sampled(standard.grades)
    panel.shade(panel.sampled(standard.transferred) & ~lungs, HIDDEN_COLOUR, 0)
    panel.shade(lungs, "white", 0)
    for grade, colour in SUBTLETY_COLOURS.items():
        panel.shade(grades == grade, colour, 0.18)
    return panel.labelled("Radiograph", np.array([landmark.radiograph for landmark in annotation.landmarks]))
