import os

import pytest

from tablelink.common.errors import JobFailed
from tablelink.common.workers import workers


def test_a_worker_returns_results_and_errors_and_its_death_is_reported():
    with workers(2) as (first, second):
        assert len({os.getpid(), first.run(os.getpid), second.run(os.getpid)}) == 3
        with pytest.raises(ValueError, match="invalid literal"):
            first.run(int, "many")
        assert first.run(int, "7") == 7
        with pytest.raises(JobFailed, match="exit code 9"):
            second.run(os._exit, 9)
        pid = first.run(os.getpid)
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)
