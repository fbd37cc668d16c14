"""Mixed faults, against a probe. `tests/bench/run faults` plays a hundred such schedules."""
import pytest

from harness.campaign import KINDS, LONGEST_BACK_OFF_MS, draw_schedule, new_site, play

pytestmark = [pytest.mark.slow, pytest.mark.privileged]


@pytest.fixture(scope="module")
def site(namespaces):
    with new_site() as made:
        yield made


@pytest.mark.parametrize("seed", [1, 2])
def test_outages_and_stalls_are_the_probes_gaps(site, seed):
    kinds = [kind for kind in KINDS if kind != "dropped packets"][seed - 1::2]
    _, wrong = play(site, draw_schedule(seed, kinds), seed)
    assert not wrong, "\n".join(wrong)


@pytest.mark.skipif(not LONGEST_BACK_OFF_MS.exists(), reason="TCP's back-off has no limit here")
def test_dropped_packets_count_from_the_first_unanswered_write(site):
    schedule = [*draw_schedule(3, ["dropped packets"]), ("dropped packets", 30, 3)]
    result, wrong = play(site, schedule, seed=3)

    assert not wrong, "\n".join(wrong)
    (outage,) = result["outages"]
    assert 30 - 1 <= outage["length_s"] <= site.latest_fault_s + 1
