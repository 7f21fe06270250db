import subprocess
import sys

from wakecast.io.files.atomic import replacing
from wakecast.io.files.scratch import scratch_folder

WORKER = """
import sys
from pathlib import Path
from wakecast.io.files.atomic import replacing
from wakecast.io.files.scratch import scratch_folder

parent = Path(sys.argv[1])
with scratch_folder(parent) as folder, replacing(parent / "out.txt") as part:
    (folder / "bucket").write_text("half")
    print("working", flush=True)
    sys.stdin.read()
"""


def test_a_killed_run_is_cleared_but_not_a_running_one_or_a_users_files(tmp_path):
    own = {tmp_path / name for name in ("film.part", ".wakecast-notes.part", ".wakecast-notes.lock")}
    for path in own:
        path.touch()
    command = [sys.executable, "-c", WORKER, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as worker:
        worker.stdout.readline()
        in_use = set(tmp_path.rglob("*"))
        assert len(list(tmp_path.glob("*/bucket"))) == 1
        with scratch_folder(tmp_path):
            pass
        assert set(tmp_path.rglob("*")) == in_use
        worker.kill()
    with replacing(tmp_path / "out.txt") as scratch:
        scratch.write_text("whole")
    assert set(tmp_path.iterdir()) == own | {tmp_path / "out.txt"}


def test_folders_of_one_process_leave_each_other_alone(tmp_path):
    with scratch_folder(tmp_path) as first:
        with scratch_folder(tmp_path) as second:
            assert list(second.iterdir()) == []
        assert first.is_dir()
    assert list(tmp_path.iterdir()) == []
