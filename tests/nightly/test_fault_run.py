import sys

import pytest

from tests.nightly.fault_run import fault_run


@pytest.mark.skipif(sys.platform != "linux", reason="it finds workers through /proc")
def test_one_of_each_fault(tmp_path, postgres):
    figures = fault_run(tmp_path, studies=100, kills=4, others=1, postgres=postgres)
    assert len(figures["faults"]) == 12 and figures["runs"]["killed"] >= 2
