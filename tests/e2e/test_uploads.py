"""Sending the agent to a host over links that are slow or die, across network namespaces."""
import os
import re

import pytest

from harness.programs import is_sanitized, wait_soundly
from harness.waiting import wait_until

pytestmark = pytest.mark.privileged
MB = 10 ** 6


def start(network, folder="result"):
    return network.start_orderstorm("run", "--simulate", "2ms", "-w", 200, "--warmup", 0,
                                    "--duration", "1s", "--out", folder, "--launcher", network.ssh,
                                    "--hosts", "a")


def test_the_agent_is_sent_compressed_and_only_once(network):
    wait_soundly(start(network))
    first_bytes = network.bytes_sent_to("a")
    (cache,) = network.folder.glob("a/.cache/orderstorm/*")
    assert first_bytes < sum(file.stat().st_size for file in cache.iterdir()) / 2
    assert first_bytes <= 9 * MB or is_sanitized()  # which adds the sanitizers' libraries

    os.utime(cache / "orderstorm-agent")  # so the host hashes its files again
    wait_soundly(start(network, "again"), "again")
    assert network.bytes_sent_to("a") - first_bytes < MB / 5


@pytest.mark.slow
def test_a_slow_upload_shows_what_has_arrived_and_is_left_alone(network):
    network.slow_down("a", "7mbit")
    log = wait_soundly(start(network)).stderr

    arrived = [float(mib) for mib in re.findall(r"getting the agent: a \((\S+) of \S+ MiB", log)]
    assert len(arrived) >= 2 and 0 < arrived[0] < 3 and arrived[0] < arrived[1]
    assert "logging in again" not in log


@pytest.mark.slow
def test_an_upload_whose_connection_dies_starts_again(network):
    network.slow_down("a", "20mbit")
    run = start(network)
    wait_until(lambda: network.bytes_sent_to("a") > MB, "the upload to begin")
    network.cut_off("a", 6)

    log = wait_soundly(run).stderr
    assert log.count("nothing moved for 6s; logging in again") == 1
    wait_until(lambda: not list(network.folder.glob("a/.cache/orderstorm/.part*")),
               "the first upload's files to go")


@pytest.mark.slow
def test_a_host_whose_uploads_all_stall_fails_with_that_cause(network):
    # Each connection carries a megabyte, and then nothing more.
    network.filter("a", "ct original bytes > 1000000 drop")
    log = start(network).wait(1, timeout_s=90).stderr

    assert log.count("logging in again") == 2
    assert re.search(r"a did not start: sending the agent failed 3 times, last at [01]\.\d of "
                     r"\S+ MiB: nothing moved for 18s", log)
