import os
import subprocess
import sys

import huggingface_hub
import pytest

from terradiff.errors import ModelError
from terradiff.inference.model_files import read_model


def test_telemetry_is_off_before_onnx_runtime_is_imported():
    watch = (
        "import os, sys\n"
        "def seen(event, arguments):\n"
        "    if event == 'import' and arguments[0] == 'onnxruntime':\n"
        "        print(os.environ.get('ORT_DISABLE_TELEMETRY'), flush=True), os._exit(0)\n"
        "sys.addaudithook(seen)\n"
        "import terradiff; terradiff.load('1m')"
    )
    plain = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    assert subprocess.check_output([sys.executable, "-c", watch], env=plain).strip() == b"1"


@pytest.mark.parametrize("error", [ImportError("SOCKS needs a package"), RuntimeError("407")])
def test_a_failed_download_is_a_message(monkeypatch, error):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr(huggingface_hub, "snapshot_download", fail)
    with pytest.raises(ModelError, match=f"someone/model: .*{error}.*HTTPS_PROXY"):
        read_model("someone/model")
