"""What works in an install without the extra [train]."""

import subprocess
import sys

HIDE_PYTORCH = """
import sys

class NoPyTorch:
    def find_spec(self, name, path, target=None):
        if name == "torch":
            raise ModuleNotFoundError(name)

sys.meta_path.insert(0, NoPyTorch())
"""


def run_without_pytorch(code, folder):
    program = f"{HIDE_PYTORCH}\nimport wakecast\n{code}"
    return subprocess.run([sys.executable, "-c", program], cwd=folder, capture_output=True, text=True)


def test_reproduce_names_the_extra_and_writes_nothing(tmp_path):
    last_line = run_without_pytorch("wakecast.reproduce('ab-lgru')", tmp_path).stderr.splitlines()[-1]
    assert "SettingError: reproducing a paper needs PyTorch" in last_line
    assert "[train]" in last_line
    assert not list(tmp_path.iterdir())


def test_the_classical_models_can_be_made(tmp_path):
    code = """
from wakecast.forecasters import registry
for name in ("arima", "holt-winters", "position-kalman"):
    registry.create(name, wakecast.Timing(), {})
"""
    finished = run_without_pytorch(code, tmp_path)
    assert finished.returncode == 0, finished.stderr
