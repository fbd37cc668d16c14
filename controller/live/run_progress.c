#include "controller/live/run_progress.h"

#include "common/base/clock.h"

#include <math.h>
#include <sys/param.h>

// Estimates the length of a run with --transactions, and the time left, from its mean throughput so
// far.
static struct phase_progress estimate_counted_run(const struct run_progress *progress)
{
    const struct summary *summary = progress->summary;
    double length_s =
        summary->counted.done
            ? summary->measured_s * (double)summary->counted.planned / (double)summary->counted.done
            : 0;
    int64_t length_ns = (int64_t)(fmin(length_s, MAX_PHASE_S) * NS_PER_S);
    return (struct phase_progress){PHASE_MEASURING, length_ns, MAX(length_ns - progress->at_ns, 0),
                                   true};
}

struct phase_progress run_progress_phase(const struct run_progress *progress)
{
    const struct summary *summary = progress->summary;
    const Pb__Workload *workload = summary->workload;
    int64_t at_ns = progress->at_ns;
    int64_t end_ns = MIN(summary->until_ns, summary->stopped ? summary->stopped->at_ns : INT64_MAX);
    if (summary->end)
        return (struct phase_progress){.phase = PHASE_FINISHED};
    if (at_ns < 0)
        return (struct phase_progress){.phase = PHASE_STARTING};
    if (summary->counted.planned > 0 && !summary->stopped)
        return estimate_counted_run(progress);
    if (at_ns >= end_ns)
        return (struct phase_progress){PHASE_DRAINING, workload->drain_limit_ns,
                                       end_ns + workload->drain_limit_ns - at_ns, false};
    if (at_ns < workload->warmup_ns) {
        int64_t length_ns = MIN(end_ns, workload->warmup_ns);
        return (struct phase_progress){PHASE_WARMUP, length_ns, length_ns - at_ns, false};
    }
    return (struct phase_progress){PHASE_MEASURING, end_ns - workload->warmup_ns, end_ns - at_ns,
                                   false};
}

const char *run_phase_name(enum run_phase phase)
{
    static const char *const names[] = {"starting", "warm-up", "measuring", "draining", "finished"};
    return names[phase];
}
