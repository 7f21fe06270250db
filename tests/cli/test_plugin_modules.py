"""A plain `nn.Module` from `--plugin`."""

from pathlib import Path

PLUGIN = """
import wakecast
from torch import nn

class Mine(nn.Module):
    def __init__(self, sizes):
        super().__init__()
        self.steps = sizes.steps
        self.linear = nn.Linear(sizes.inputs, sizes.steps * sizes.outputs)

    def forward(self, past):
        return self.linear(past[:, -1]).unflatten(1, (self.steps, -1))

wakecast.register("mine", Mine)
"""
SHORT = "--horizon 5m --history 5m --epochs 1 --set frame=paper"


def test_a_plugin_module_runs_in_the_paper_frame(run, monkeypatch):
    monkeypatch.setattr("wakecast.forecasters.registry._REGISTERED", {})
    Path("mine.py").write_text(PLUGIN)
    assert "mine" in run(f"--plugin mine.py compare past.csv -m mine,kalman {SHORT}").out
    assert run(f"--plugin mine.py train past.csv -m mine -o mine.wake {SHORT}").exit == 0
    assert run("--plugin mine.py predict now.parquet -m mine.wake -o out.csv").exit == 0

    Path("mine.py").write_text(PLUGIN.replace(".unflatten(1, (self.steps, -1))", ""))
    assert run(f"--plugin mine.py evaluate past.csv -m mine {SHORT}").exit.startswith(
        "error: Mine.forward must"
    )
