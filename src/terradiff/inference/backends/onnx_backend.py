"""The ONNX Runtime back end, which a plain install uses."""

import threading
from contextlib import suppress
from functools import cache, cached_property
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from terradiff.arrays import Floats
from terradiff.inference.backends.backend import Backend, EncodedDate
from terradiff.inference.backends.cores import thread_count
from terradiff.inference.card import Call
from terradiff.inference.model_files import ModelFiles

onnxruntime.disable_telemetry_events()  # For builds that don't read the package's variable.

_ERRORS_ONLY = 3

_MOST_CALLERS = 2
"""Each holds a window's activations, and a third would pass 1.5 GB."""


@cache
def _register_shared_arena() -> None:
    """With an arena each, every graph would keep the memory of its own peak."""
    kind, memory = onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, onnxruntime.OrtMemType.DEFAULT
    onnxruntime.create_and_register_allocator(
        onnxruntime.OrtMemoryInfo("Cpu", kind, 0, memory), None
    )


class OnnxBackend(Backend):
    def __init__(self, files: ModelFiles, threads: int | None = None) -> None:
        _register_shared_arena()
        self._files = files
        self._threads = threads or thread_count()
        self.concurrency = min(self._threads, _MOST_CALLERS)
        self._sessions: dict[Call, onnxruntime.InferenceSession] = {}
        self._opening = {call: threading.Lock() for call in files.graphs}

    @cached_property
    def shared(self) -> Backend:
        # A session counts one calling thread among its own, so the other callers come on top.
        return OnnxBackend(self._files, self._threads - self.concurrency + 1)

    def warm_up(self) -> None:
        def open_all() -> None:
            # The first call meets the same error, and can report it.
            with suppress(Exception):
                for call in self._files.graphs:
                    self._session(call)

        threading.Thread(target=open_all).start()

    def release_memory(self) -> None:
        # The arena can be shrunk only at the end of a run, so this runs one blank tile.
        options = onnxruntime.RunOptions()
        options.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
        blank = np.zeros((1, self._files.card.tile, self._files.card.tile, 3), np.uint8)
        date = self.encode(blank)
        self.run("compare", *date, *date, options=options)

    def encode(self, images: NDArray[np.uint8]) -> EncodedDate:
        return super().encode(images) if "encode" in self._files.graphs else (images,)

    def run(
        self, call: Call, *inputs: NDArray[Any], options: onnxruntime.RunOptions | None = None
    ) -> dict[str, Floats]:
        session = self._session(call)
        # A graph that predicts noise has no use for its last argument, and leaves it out.
        names = (entry.name for entry in session.get_inputs())
        outputs = session.run(None, dict(zip(names, inputs, strict=False)), options)
        return dict(zip(self._files.card.outputs[call], outputs, strict=True))

    def _session(self, call: Call) -> onnxruntime.InferenceSession:
        with self._opening[call]:
            if call not in self._sessions:
                self._sessions[call] = self._open(call)
            return self._sessions[call]

    def _open(self, call: Call) -> onnxruntime.InferenceSession:
        options = onnxruntime.SessionOptions()
        options.log_severity_level = _ERRORS_ONLY
        options.enable_mem_pattern = False  # Its plan for each window size costs 350 MB.
        options.intra_op_num_threads = 1 if call in ("remember", "next_token") else self._threads
        # Each graph has its own threads, which must not spin while another graph runs.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        options.add_session_config_entry("session.use_env_allocators", "1")

        # The graphs hold no weights. ONNX Runtime copies these while the session opens.
        names = self._files.card.graph_weights[call]
        weights = [self._files.weights[name].astype(np.float32) for name in names]
        values = [onnxruntime.OrtValue.ortvalue_from_numpy(weight) for weight in weights]
        options.add_external_initializers(list(names), values)
        return onnxruntime.InferenceSession(
            self._files.graphs[call], options, providers=["CPUExecutionProvider"]
        )
