"""Slicer's Segment Editor inside a panel, cut down to the tools that correct a mask."""

from typing import Any

import slicer

EFFECTS = ["Paint", "Erase", "Draw", "Scissors", "Smoothing"]


class MaskEditor:
    """Builds the editor on first use, because that takes a moment and most cases need no correction."""

    def __init__(self, layout: Any) -> None:
        self._layout = layout
        self.widget: Any = None
        self.mask: Any = None

    def open(self, mask: Any, source: Any) -> None:
        """Start painting the first segment of the segmentation ``mask``, over the volume ``source``."""
        self.close()
        if self.widget is None:
            self.widget = self._build()
        settings = slicer.mrmlScene.GetSingletonNode("SlicerILD", "vtkMRMLSegmentEditorNode")
        if settings is None:
            settings = slicer.vtkMRMLSegmentEditorNode()
            settings.SetSingletonTag("SlicerILD")
            settings.SetSaveWithScene(False)
            slicer.mrmlScene.AddNode(settings)
        self.mask = mask
        mask.GetDisplayNode().SetVisibility2DFill(True)
        mask.GetDisplayNode().SetOpacity2DFill(0.15)
        self.widget.setMRMLSegmentEditorNode(settings)
        self.widget.setSegmentationNode(mask)
        self.widget.setSourceVolumeNode(source)
        self.widget.setCurrentSegmentID(mask.GetSegmentation().GetNthSegmentID(0))
        self.widget.show()
        self.widget.setActiveEffectByName("Paint")

    def close(self) -> None:
        if self.mask is None:
            return
        if display := self.mask.GetDisplayNode():
            display.SetVisibility2DFill(False)
        self.mask = None
        self.widget.setActiveEffectByName("")
        self.widget.removeViewObservations()
        self.widget.setSegmentationNode(None)
        self.widget.hide()

    def _build(self) -> Any:
        editor = slicer.qMRMLSegmentEditorWidget()
        editor.segmentationNodeSelectorVisible = False
        editor.sourceVolumeNodeSelectorVisible = False
        editor.switchToSegmentationsButtonVisible = False
        editor.addRemoveSegmentButtonsVisible = False
        editor.specifyGeometryButtonVisible = False
        editor.show3DButtonVisible = False
        editor.maskingSectionVisible = False
        editor.autoShowSourceVolumeNode = False
        editor.unorderedEffectsVisible = False
        editor.setEffectNameOrder(EFFECTS)
        editor.setMRMLScene(slicer.mrmlScene)
        self._layout.addWidget(editor)
        return editor
