"""Users' names in scripts that matplotlib's own font lacks."""

from unicodedata import east_asian_width

from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names
from matplotlib.text import Text

EAST_ASIAN_FAMILIES = (
    *("Microsoft YaHei", "Yu Gothic", "Microsoft JhengHei", "Malgun Gothic"),  # Windows
    *("Hiragino Sans GB", "Hiragino Sans", "Apple SD Gothic Neo", "Arial Unicode MS"),  # macOS
    *("Noto Sans CJK JP", "Droid Sans Fallback", "WenQuanYi Zen Hei", "NanumGothic"),  # Linux
)


def letter_widths(text: str) -> int:
    """A Chinese, Japanese or Korean character takes the room of two letters."""
    return sum(2 if east_asian_width(letter) in ("W", "F") else 1 for letter in text)


def with_fallback_fonts(figure: Figure) -> Figure:
    """Let the texts that need them draw on this computer's East Asian fonts. Loading those for all would be slow."""
    for text in figure.findobj(Text):
        if letter_widths(text.get_text()) > len(text.get_text()):
            installed = [family for family in EAST_ASIAN_FAMILIES if family in get_font_names()]
            text.set_fontfamily([*text.get_fontfamily(), *installed])
    return figure
