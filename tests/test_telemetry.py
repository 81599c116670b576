"""ONNX Runtime never gets to report. A stand-in takes its place, so that a failure sends nothing."""

import os
import subprocess
import sys

import numpy as np
from PIL import Image

STAND_IN = """
import os, pathlib

def note(text):
    with pathlib.Path(__file__).with_name(f"{os.getpid()}.said").open("a") as said:
        print(text, file=said)

note(f"imported with {os.environ.get('ORT_DISABLE_TELEMETRY')}")

def disable_telemetry_events():
    note("disabled")

class SessionOptions:
    pass

def InferenceSession(*_, **__):
    note("session")
    raise MemoryError  # which fails the film, and no more
"""


def test_every_process_turns_it_off_before_the_import_and_before_a_session(tmp_path):
    (tmp_path / "onnxruntime.py").write_text(STAND_IN)
    (tmp_path / "films").mkdir()
    for number in range(3):
        Image.fromarray(np.random.default_rng(number).integers(256, size=(300, 200), dtype="u1")).save(
            tmp_path / f"films/{number}.png"
        )
    # No variable of a CI service is passed on, since those would mute it anyway.
    environment = {
        "HOME": str(tmp_path),
        "PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path]),
        "ORT_DISABLE_TELEMETRY": "0",
    }
    for inputs in (["films/0.png"], ["films", "--cores", "1"]):  # in the command's process, and in a worker
        command = [sys.executable, "-m", "aortaknn", "predict", *inputs, "--out", "out"]
        subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, check=False)
    said = [path.read_text().splitlines()[:3] for path in tmp_path.glob("*.said")]
    assert said == [["imported with 1", "disabled", "session"]] * 2
