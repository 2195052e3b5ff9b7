"""The bookkeeping of the sysbench-mongodb client."""

import os
import time

import pytest

from fsbench.drivers.mongodb.on_target import Failure, workers


def test_every_second_of_every_worker_is_counted_once():
    def work(index, recorder):
        recorder.wait_for_start()
        # Both are idle for two seconds; the second worker stalls for one more.
        recorder.start -= 2 + index
        recorder.record(time.monotonic() - 0.5, 10)
        recorder.record(time.monotonic(), 0)

    result = workers.run(2, work)
    assert (result["operations"], result["errors"]) == (20, 2)
    assert [interval["ops_per_s"] for interval in result["intervals"]][:3] == [0, 0, 10]
    assert sum(count for _, count in result["latency_counts_us"]) == 2
    assert result["lat_mean_us"] >= 500_000
    assert result["seconds"] >= 3


def refused():
    raise Failure("mongod refused")


@pytest.mark.parametrize(
    ("end", "message"), [(refused, "worker 2: mongod refused"), (lambda: os._exit(0), "without finishing")]
)
def test_a_worker_that_ends_early_fails_the_phase_at_once(end, message):
    def work(index, recorder):
        recorder.wait_for_start()
        if index == 1:
            end()
        time.sleep(3600)

    with pytest.raises(Failure, match=message):
        workers.run(2, work)
