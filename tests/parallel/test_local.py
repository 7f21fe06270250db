import socket
import subprocess
import sys

import pytest

import wakecast
from wakecast.core.errors import SettingError

SCRIPT = """
import psutil, wakecast
from wakecast.parallel.workers import parallel_map
with wakecast.cluster("local"):
    assert list(parallel_map(abs, [-1, -2])) == [1, 2]
    started = psutil.Process().children(recursive=True)
    print(*{one.laddr.ip for child in started for one in child.net_connections() if one.status == "LISTEN"})
"""


def test_a_local_cluster_listens_on_loopback_alone():
    addresses = subprocess.run(
        [sys.executable, "-c", SCRIPT], capture_output=True, text=True, check=True
    ).stdout.split()
    assert set() < set(addresses) <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}


def test_a_wrong_address_is_refused_at_once():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        for address in (f"127.0.0.1:{unused.getsockname()[1]}", "nonsense"):
            with pytest.raises(SettingError, match="cannot join"), wakecast.cluster(address):
                pass
