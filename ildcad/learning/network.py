"""Running a trained network with onnxruntime."""

import os
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ildcad.threads import thread_count

EXTERNAL_DATA_KEY = b"\x0a\x08location"


@dataclass(frozen=True)
class Network:
    onnx: np.ndarray
    """The bytes of an ONNX model."""

    @cached_property
    def _session(self) -> Any:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = thread_count()
        options.log_severity_level = 3
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # idle threads must free their core
        # A tensor may name a file to take its values from, and so copy that file into the results.
        options.add_session_config_entry("session.model_external_initializers_file_folder_path", os.devnull)
        if EXTERNAL_DATA_KEY in (graph := self.onnx.tobytes()):
            raise ValueError("The network refers to other files.")
        try:
            return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors have no common class
            raise ValueError("The network is not valid ONNX.") from error

    @property
    def output_channels(self) -> int:
        return int(self._session.get_outputs()[0].shape[1])

    def __call__(self, **inputs: np.ndarray) -> list[np.ndarray]:
        """The outputs for one sample. Inputs have their channels first."""
        batch = {name: np.ascontiguousarray(value[None], np.float32) for name, value in inputs.items()}
        return [output[0] for output in self._session.run(None, batch)]
