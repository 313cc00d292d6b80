"""The nodes and views that show a reader the current item. Their names and places are the same for every item."""

from collections.abc import Sequence
from typing import Any

import SimpleITK as sitk
import slicer

from ildcad.evaluation.reading import Reading
from ildcad.evaluation.study import picture_file
from ildcad.io.images import read_itk
from ildcad.io.planes import MAX_PIXELS
from ildslicer import layouts, views, volumes
from ildslicer.state import mark_as_results, remove_nodes

HEIGHT_MM = 10_000  # far above any patient, so that no outline or markup in the scene crosses the slice
CAD_OPACITY = 0.45


class Stage:
    def __init__(self, reading: Reading, layout: int, view_names: Sequence[str]) -> None:
        self.reading, self.views = reading, view_names
        self.nodes: dict[str, Any] = {}
        layouts.show(layout)
        views.reserve(view_names, True)
        views.link(view_names)

    def show(self) -> None:
        """Put the reading's current item on the screen."""
        raise NotImplementedError

    def cad_texts(self) -> dict[str, str]:
        """What the CAD says, by question."""
        raise NotImplementedError

    def refresh(self, question: str, shows_outlines: bool, shows_cad: bool) -> None:
        if "cad" in self.nodes:
            views.show_layers(
                self.views[-1], self.background(self.views[-1]), self.nodes["cad"], CAD_OPACITY * shows_cad
            )

    @property
    def is_intact(self) -> bool:
        return all(map(slicer.mrmlScene.IsNodePresent, self.nodes.values()))

    def clear(self) -> None:
        for view in self.views:
            views.show_layers(view, None)
        remove_nodes(*self.nodes.values())
        self.nodes.clear()

    def background(self, view: str) -> Any:
        logic = layouts.slice_logic(view)
        return logic.GetBackgroundLayer().GetVolumeNode() if logic else None

    def picture(self, part: str) -> sitk.Image:
        assert self.reading.item
        file = picture_file(self.reading.study.folder, self.reading.item.pictures, part)
        return sitk.JoinSeries([read_itk(file, MAX_PIXELS)], HEIGHT_MM, 1.0)

    def volume(self, key: str, name: str, image: sitk.Image) -> Any:
        return self.keep(key, volumes.volume_from_image(image, name, self.nodes.get(key), auto_window=False))

    def keep(self, key: str, node: Any) -> Any:
        """The study lives in its folder, so none of it is saved with the scene."""
        mark_as_results(node)
        for part in (node, *map(node.GetNthDisplayNode, range(node.GetNumberOfDisplayNodes()))):
            part.SetSaveWithScene(False)
        self.nodes[key] = node
        return node
