// The causes that lie in the server's hardware. A watched host's figures confirm or refute what the
// sessions suggest.
#include "controller/diagnosis/evidence.h"

#include <math.h>

#define SATURATED_CPU_SHARE 0.85
// I/O wait counts as high if it reaches either this share of all cores or this number of cores. On
// a large machine, even several waiting cores are a small share.
#define HIGH_IOWAIT_SHARE 0.2
#define HIGH_IOWAIT_CORES 2.0

// The --watch-host machine with the highest value of a measure, such as CPU use. `name` is NULL if
// there is none.
struct busiest_host {
    const char *name;
    size_t index;
    uint32_t cores;
    double share;
};

static struct busiest_host busiest_host(const struct summary *summary, enum host_measure measure)
{
    size_t host = host_with_most(summary, measure);
    if (host == summary->header->n_watched_hosts)
        return (struct busiest_host){0};
    return (struct busiest_host){summary->header->watched_hosts[host], host,
                                 summary->hosts[host].latest.cores,
                                 host_mean(summary, host, measure)};
}

static bool are_sessions_mostly_on_cpu(const struct evidence *evidence)
{
    const double *sessions = evidence->sessions;
    // A session that has been woken shows its last wait, for a client or a lock, until it runs.
    double at_work = evidence->all_sessions - sessions[WAIT_CLIENT] - sessions[WAIT_LOCK];
    return sessions[WAIT_CPU] > at_work / 2 &&
           sessions[WAIT_CPU] >= (evidence_waiting_connections(evidence) - sessions[WAIT_LOCK]) / 4;
}

// A session without a wait event runs on a CPU or queues for one. Only its host can tell which.
struct cause cause_cpu(const struct evidence *evidence)
{
    double on_cpu = evidence->sessions[WAIT_CPU];
    struct busiest_host host = busiest_host(evidence->summary, HOST_CPU);
    bool is_saturated = host.share >= SATURATED_CPU_SHARE;
    bool has_room = host.name && !is_saturated && host.share * host.cores >= on_cpu / 2;
    if (!evidence_stands_out(evidence, on_cpu) || has_room ||
        !(is_saturated || are_sessions_mostly_on_cpu(evidence)))
        return (struct cause){0};
    // If large scans or temporary files explain the CPU time, they are reported instead, as the
    // more specific cause.
    if (cause_sequential_scans(evidence).name || cause_temporary_files(evidence).name)
        return (struct cause){0};
    double share = evidence_share(evidence, on_cpu);
    const char *detail = arena_format(
        evidence->arena,
        "%.0f%% of database time ran on a CPU or waited for one, in %.1f sessions on average",
        100 * share, on_cpu);
    // If an old snapshot is a cause too, take its estimated share out of the CPU's. Both are
    // reported, since nothing shows exactly how much CPU time went to dead rows.
    share -= cause_old_snapshot(evidence).share;
    if (!host.name)
        return (struct cause){"cpu", detail,
                              "If the server has no more cores than that, add cores or make the "
                              "statements cheaper; --watch-host would tell.",
                              share};
    return (struct cause){
        "cpu",
        arena_format(evidence->arena, "%s, and %s was %.0f%% busy on %u core%s", detail, host.name,
                     100 * host.share, host.cores, text_plural(host.cores)),
        is_saturated
            ? "Add cores, move other work off that host, or make the statements cheaper."
            : "If the database runs there, look for a limit on its CPU, as in a container.",
        share};
}

struct cause cause_disk(const struct evidence *evidence)
{
    const struct summary *summary = evidence->summary;
    const double *sessions = evidence->sessions;
    double waiting = sessions[WAIT_DATA_READ] + sessions[WAIT_DATA_WRITE] +
                     sessions[WAIT_WAL_FLUSH] + sessions[WAIT_TEMPORARY_FILE];
    struct busiest_host host = busiest_host(summary, HOST_IOWAIT);
    if (!evidence_stands_out(evidence, waiting) ||
        (host.share < HIGH_IOWAIT_SHARE && host.share * host.cores < HIGH_IOWAIT_CORES))
        return (struct cause){0};
    double share = evidence_share(evidence, waiting);
    double bytes =
        host_mean(summary, host.index, HOST_READS) + host_mean(summary, host.index, HOST_WRITES);
    return (struct cause){
        "disk",
        arena_format(evidence->arena,
                     "%.0f%% of database time waited for files, and %s spent %.0f%% of its CPU "
                     "time waiting for its disks%s",
                     100 * share, host.name, 100 * host.share,
                     bytes < 1e18 ? arena_format(evidence->arena, ", at %s a second",
                                                 text_bytes((uint64_t)bytes).text)
                                  : ""),
        "Compare that with what the disks can do, and use faster ones or less I/O.", share};
}
