#include "controller/verdict/lost_commits.h"

#include "controller/figures/moves.h"

#include <math.h>
#include <stdio.h>

struct lost_commits lost_commits_of(const struct summary *summary,
                                    const struct workload_rules *workload)
{
    struct lost_commits lost = {0};
    if (!workload->count_lost_commits || summary->workload->simulated)
        return lost;
    workload->count_lost_commits(summary, &lost);
    struct failures failures = failures_find(summary);
    Pb__Outcomes whole_run = summary_whole_run(summary);
    lost.tps_before = failures.tps_before > 0 ? failures.tps_before : NAN;
    lost.work_s =
        lost.count ? lost.share * (double)outcomes_completed(&whole_run) / lost.tps_before : 0;
    // It is unknown which of several failures lost the commits, so `tps_before` is the highest
    // throughput before any of them. That makes `work_s` a lower bound.
    lost.work_is_lower_bound |= lost.count > 0 && failures.rates_differ;
    lost.is_allowed = summary->header->allow_lost_commits && failures.count > 0;
    return lost;
}

struct figure_value lost_commits_value(const struct lost_commits *lost)
{
    return lost->is_known
               ? (struct figure_value){(double)lost->count, (double)lost->estimate + lost->hidden}
               : UNKNOWN_VALUE;
}

struct short_text lost_commits_count_text(const struct lost_commits *lost)
{
    struct short_text count = {"unknown"};
    if (lost->count > 0 || !lost->count_is_lower_bound)
        snprintf(count.text, sizeof count.text, "%s%.26s",
                 lost->count_is_lower_bound ? "at least " : "", text_count(lost->count).text);
    return count;
}

const char *lost_commits_work_text(const struct lost_commits *lost, struct arena *arena)
{
    if (!(lost->work_s > 0))
        return NULL;
    return arena_format(arena, "%s%.*f s of work at the %s tps before the failure",
                        lost->work_is_lower_bound ? "at least " : "", lost->work_s < 1 ? 3 : 2,
                        lost->work_s, text_tps(lost->tps_before).text);
}

const char *lost_commits_describe(const struct lost_commits *lost, struct arena *arena)
{
    if (lost->count == 0 && lost->count_is_lower_bound)
        return "unknown; none was found, but the reconciliation cannot rule them out";
    const char *work = lost_commits_work_text(lost, arena);
    return arena_format(arena, "%s%s%s", lost_commits_count_text(lost).text,
                        work ? ", which is " : "", work ? work : "");
}
