import functools
import operator
import os

import pytest

from wakecast.core.errors import WakecastError
from wakecast.parallel.processes import worker_processes


def test_each_item_comes_back_with_its_own_result_from_another_process():
    with worker_processes(operator.call, 2, set_up=int) as run_all:
        squares = {functools.partial(pow, number, 2): number**2 for number in range(5)}
        assert dict(run_all(list(squares))) == squares
        [(_, process)] = run_all([os.getpid])
    assert process != os.getpid()


def test_a_worker_that_dies_is_one_clear_line():
    with pytest.raises(WakecastError, match="fewer workers"), worker_processes(os._exit, 2, int) as run_all:
        list(run_all([1]))
