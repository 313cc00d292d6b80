"""Areas that the reader draws on the radiograph: corrections, or grades."""

from collections.abc import Mapping, Sequence

from ILDAnnotateLib import drawing
from ILDAnnotateLib.layout import RADIOGRAPH_VIEW
from ILDAnnotateLib.shapes import Sheet, replaced
from ILDAnnotateLib.workspace import Workspace
from ildcad.reference.alignment import flat
from ildcad.reference.annotation import Region
from ildcad.reference.polygons import Vertices


class Regions:
    """``field`` names the annotation's list of them. ``colours`` has one for each value."""

    def __init__(self, workspace: Workspace, field: str, colours: Mapping[int, Sequence[float]]) -> None:
        self._workspace, self._field, self._colours = workspace, field, colours
        self.shapes = workspace.new_shapes(RADIOGRAPH_VIEW)

    def show(self, is_shown: bool = True) -> None:
        self.shapes.show(self._sheet(0) if is_shown else None, self._regions())

    def draw(self, value: int) -> None:
        self.shapes.show(self._sheet(value), self._regions())
        self.shapes.draw()

    def _regions(self) -> tuple[Region, ...]:
        return getattr(self._workspace.session.annotation, self._field) if self._workspace.session else ()

    def _sheet(self, new_value: int) -> Sheet[Region]:
        def store(old: Region | None, vertices: Vertices | None) -> Region | None:
            new = Region(vertices, old.value if old else new_value) if vertices else None
            self._workspace.edit(**{self._field: replaced(self._regions(), old, new)})
            return new

        return Sheet(
            self._field,
            drawing.RADIOGRAPH_Y_MM,
            lambda region: drawing.on_radiograph(region.vertices),
            lambda region: self._colours[region.value],
            flat,
            store,
        )
