"""``SampleData``: the register of samples, without downloads."""

from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace

import slicer


class SampleDataLogic:
    @staticmethod
    def registerCustomSampleDataSource(
        *,
        category: str,
        sampleName: str,
        uris: str,
        fileNames: str,
        nodeNames: str,
        thumbnailFileName: str,
        customDownloader: Callable[[SimpleNamespace], object],
    ) -> None:
        if not Path(thumbnailFileName).is_file():
            raise FileNotFoundError(thumbnailFileName)
        source = SimpleNamespace(sampleName=sampleName, customDownloader=customDownloader)
        vars(slicer.modules).setdefault("sampleDataSources", {}).setdefault(category, []).append(source)
