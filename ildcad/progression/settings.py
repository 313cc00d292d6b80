"""The choices behind a comparison. Importing this module is cheap."""

from dataclasses import dataclass, field

from ildcad.errors import InputError

STRATEGIES = ("local", "I", "II")
REGISTRATIONS = ("fast", "paper")
DISSIMILARITIES = ("l1", "l2", "chi-square", "jeffrey")
SECTION_CLASSIFIERS = ("lda", "knn", "linear-svm", "svm")
LEVELS = ("upper", "middle", "lower")
SIDES = ("right", "left")


@dataclass(frozen=True)
class CompareSettings:
    strategy: str = "local"
    """``local`` counts the lung that the change map marks. ``I`` and ``II`` are those of 2010, section III.F."""
    registration: str = "fast"
    levels_mm: dict[str, float] = field(default_factory=dict)
    """Sections placed by hand: the baseline's z (LPS) for any of ``LEVELS``."""
    atlases: str | None = None
    """The file of a site's own lung atlases."""

    def __post_init__(self) -> None:
        choices = [("strategy", self.strategy, STRATEGIES), ("registration", self.registration, REGISTRATIONS)]
        for kind, choice, known in choices + [("level", level, LEVELS) for level in self.levels_mm]:
            if choice not in known:
                raise InputError(f"There is no {kind} {choice!r}. Choose from {', '.join(known)}.")


PRESETS = {"default": CompareSettings(), "paper": CompareSettings(strategy="II", registration="paper")}


@dataclass(frozen=True)
class TrainingSettings:
    """The defaults are the paper's best (2010, section V)."""

    classifier: str = "lda"
    """For strategy I, and for the direction of change in strategy II."""
    change_classifier: str = "knn"
    """For changed against stable in strategy II."""
    dissimilarity: str = "l1"
    neighbours: int = 15
    pca_variance: float | None = 0.99
    is_balanced: bool = True
    """Whether pairs are swapped until regression and progression are equally common."""
    seed: int = 0
