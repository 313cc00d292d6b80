"""Each shipped model carries its page of ``docs/models`` as its card.

    python -m training.cards

puts the pages into the model files again, after their text was edited.
"""

import re
from dataclasses import replace
from pathlib import Path

from ildcad.io.models import SHIPPED, read_model, write_model

PAGES = Path(__file__).parents[1] / "docs/models"
MEASURED = re.compile(r"(?<=<!-- measured -->\n).*?(?=<!-- end -->)", re.DOTALL)


def card(model: Path, figures: str | None = None) -> str:
    """The page of a shipped model. A recipe's new ``figures`` replace the old ones on it."""
    page = PAGES / f"{model.stem.removesuffix('-paper')}.md"
    if figures is not None:
        page.write_text(MEASURED.sub(lambda _: f"\n{figures}\n\n", page.read_text("utf-8")), "utf-8")
    return page.read_text("utf-8")


if __name__ == "__main__":
    for path in SHIPPED.glob("*.npz"):
        if (stored := read_model(path)).card != card(path):
            write_model(replace(stored, card=card(path)), path)
