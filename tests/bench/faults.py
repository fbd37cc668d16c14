"""Seeded schedules of mixed faults, whose outages and stalls must be those that a probe saw."""
import shutil
from collections import Counter

from bench.measuring import show
from harness.campaign import draw_schedule, new_site, play


def campaign(options):
    dealt, failed_seeds = Counter(), []
    with new_site() as site:
        for seed in range(options.seed, options.seed + options.schedules):
            schedule = draw_schedule(seed)
            dealt.update(kind for kind, _, _ in schedule)
            _, wrong = play(site, schedule, seed)
            shutil.rmtree("result")
            if wrong:
                failed_seeds.append(seed)
                print(*wrong, sep="\n", flush=True)
    print(", ".join(f"{count} x {kind}" for kind, count in dealt.items()))
    show("schedules that the probe contradicts", len(failed_seeds), most=0)
    assert not failed_seeds, f"repeat one with --schedules 1 --seed N, for N in {failed_seeds}"
