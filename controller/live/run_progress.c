#include "controller/live/run_progress.h"

#include <sys/param.h>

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
    if (at_ns >= end_ns)
        return (struct phase_progress){PHASE_DRAINING, workload->drain_limit_ns,
                                       end_ns + workload->drain_limit_ns - at_ns};
    if (at_ns < workload->warmup_ns) {
        int64_t length_ns = MIN(end_ns, workload->warmup_ns);
        return (struct phase_progress){PHASE_WARMUP, length_ns, length_ns - at_ns};
    }
    return (struct phase_progress){PHASE_MEASURING, end_ns - workload->warmup_ns, end_ns - at_ns};
}

const char *run_phase_name(enum run_phase phase)
{
    static const char *const names[] = {"starting", "warm-up", "measuring", "draining", "finished"};
    return names[phase];
}
