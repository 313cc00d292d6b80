"""Names in East Asian scripts are legible in reports."""

import warnings

import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib.font_manager import fontManager

from ildcad.report import fonts
from ildcad.report.page import MARGIN_MM, WIDTH_MM, Page
from ildcad.report.study_report import StudyReport

NAME = "山田"


@pytest.fixture
def installed_font(tmp_path, monkeypatch):
    """A font with nothing but the name's characters, each one em wide as in a real one."""
    pen = TTGlyphPen(None)
    pen.moveTo((100, 0))
    pen.lineTo((500, 800))
    pen.lineTo((900, 0))
    pen.closePath()
    glyphs, font = dict.fromkeys((".notdef", "wide"), pen.glyph()), FontBuilder(1000)
    font.setupGlyphOrder(list(glyphs))
    font.setupCharacterMap(dict.fromkeys(map(ord, NAME), "wide"))
    font.setupGlyf(glyphs)
    font.setupHorizontalMetrics(dict.fromkeys(glyphs, (1000, 100)))
    font.setupHorizontalHeader(ascent=800, descent=-200)
    font.setupNameTable({"familyName": "Wide", "styleName": "Regular", "psName": "Wide"})
    font.setupOS2()
    font.setupPost()
    font.save(tmp_path / "wide.ttf")
    monkeypatch.setattr(fontManager, "ttflist", list(fontManager.ttflist))
    monkeypatch.setattr(fonts, "EAST_ASIAN_FAMILIES", ("Not installed", "Wide"))
    fontManager.addfont(tmp_path / "wide.ttf")


def test_a_name_is_drawn_from_an_installed_font(installed_font, tmp_path):
    with warnings.catch_warnings(action="error", category=UserWarning):  # matplotlib warns of each box that it draws
        report = StudyReport("Readers", tmp_path)
        report.table("readers", "Readers", ["Reader", "Cases"], [[NAME, 3]])
        report.plots("plot", "Plot", [lambda axes: axes.set_title(NAME)])
        report.save()
    assert b"+Wide" in (tmp_path / "report.pdf").read_bytes()


def test_a_long_name_stays_within_the_margins(installed_font):
    page = Page()
    page.paragraph(NAME * 60)
    figure = fonts.with_fallback_fonts(page.figure)
    assert max(text.get_window_extent().x1 for text in figure.texts) / figure.dpi * 25.4 <= WIDTH_MM - MARGIN_MM
