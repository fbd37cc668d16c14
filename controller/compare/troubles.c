#include "controller/compare/troubles.h"

#include "controller/compare/judgement.h"

#include <math.h>

#define NOTABLE_FAILED_PERCENT 1.0

static void keep_longest(struct troubles *troubles, double length_s, bool is_outage)
{
    if (length_s > troubles->longest_gap_s) {
        troubles->longest_gap_s = length_s;
        troubles->is_outage = is_outage;
    }
}

void troubles_add_gap(struct troubles *of_run, double length_s, bool is_outage)
{
    of_run->interrupted_runs = 1;
    keep_longest(of_run, length_s, is_outage);
}

void troubles_add(struct troubles *to, struct troubles more)
{
    to->runs += more.runs;
    to->interrupted_runs += more.interrupted_runs;
    to->behind_runs += more.behind_runs;
    to->failed_percent = fmax(to->failed_percent, more.failed_percent);
    keep_longest(to, more.longest_gap_s, more.is_outage);
}

static const char *in_runs(size_t count, size_t runs, struct arena *arena)
{
    if (runs == 1)
        return "";
    return count == runs ? " in every run"
                         : arena_format(arena, " in %zu of its %zu runs", count, runs);
}

const char *troubles_beyond(struct troubles own, struct troubles other, struct arena *arena)
{
    if (own.longest_gap_s > LARGE_LOSS_FACTOR * other.longest_gap_s)
        return arena_format(arena, "%s %s%s%s", own.is_outage ? "had an outage of" : "stalled for",
                            own.interrupted_runs > 1 ? "up to " : "",
                            text_latency((uint64_t)fmin(own.longest_gap_s * 1e6, 1e15)).text,
                            in_runs(own.interrupted_runs, own.runs, arena));
    if (own.behind_runs > 0 && other.behind_runs == 0)
        return arena_format(arena, "did not keep up with its rate%s",
                            in_runs(own.behind_runs, own.runs, arena));
    if (own.failed_percent >= NOTABLE_FAILED_PERCENT &&
        own.failed_percent > LARGE_LOSS_FACTOR * other.failed_percent)
        return arena_format(arena, "had %s%.3g%% of its transactions fail",
                            own.runs > 1 ? "up to " : "", own.failed_percent);
    return NULL;
}
