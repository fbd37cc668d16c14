"""Seeded schedules of mixed faults, whose outages and stalls must be those that a probe saw."""
import shutil
from collections import Counter

from bench.measuring import show
from harness.campaign import draw_schedule, new_site, play
from harness.fleet_site import draw_host_schedule, new_fleet_site, play_on_hosts

HOST_SCHEDULE_EVERY = 4  # Every fourth seed strikes single hosts of a fleet.


def campaign(options):
    dealt, failed_seeds = Counter(), []
    with new_site() as site, new_fleet_site() as fleet:
        for seed in range(options.seed, options.seed + options.schedules):
            if seed % HOST_SCHEDULE_EVERY == 0:
                schedule = draw_host_schedule(seed)
                wrong = play_on_hosts(fleet, schedule, seed)
            else:
                schedule = draw_schedule(seed)
                _, wrong = play(site, schedule, seed)
            dealt.update(kind for kind, *_ in schedule)
            shutil.rmtree("result")
            if wrong:
                failed_seeds.append(seed)
                print(*wrong, sep="\n", flush=True)
    print(", ".join(f"{count} x {kind}" for kind, count in dealt.items()))
    show("schedules that the probe contradicts", len(failed_seeds), most=0)
    assert not failed_seeds, f"repeat one with --schedules 1 --seed N, for N in {failed_seeds}"
