// A run's progress in one line, for output that is not a terminal.
#include "common/measure/catalog.h"
#include "controller/figures/pgbench_figures.h"
#include "controller/live/run_figures.h"
#include "controller/workloads/workloads.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    MOST_GROUPS_IN_LINE = 4
};

// Returns the throughput of the transactions that ended in the period. Those still under way are
// left out, since their outcome is not known yet.
static double completed_tps(const struct span *period, size_t scope)
{
    uint64_t completed = outcomes_completed(&span_type(period, scope)->measured.outcomes);
    return row_throughput(&tps_row, (double)completed, span_seconds(period, scope));
}

static void describe_latency(const struct span *period, size_t type, const char *title,
                             double percent, struct text *line)
{
    if (!isnan(latency_value(period, type, percent).least))
        text_add(line, ", %s%sp%g %s", title, title[0] ? " " : "", percent,
                 run_latency_cell(period, type, percent).text);
}

static void describe_offered(const struct summary *summary, const struct span *period,
                             struct text *line)
{
    text_add(line, ": %s tps offered and %s achieved in the last %.0fs, %s waiting",
             text_tps(run_recent_offered_tps(summary, (uint32_t)period->seconds)).text,
             text_tps(completed_tps(period, ALL_TYPES)).text, period->seconds,
             text_count(summary->offered->unserved).text);
    describe_latency(period, ALL_TYPES, "", 99, line);
    const Pb__Outcomes *outcomes = &span_type(period, ALL_TYPES)->measured.outcomes;
    if (summary->workload->latency_limit_ns > 0)
        text_add(line, ", %s late, %s skipped", text_count(outcomes->late).text,
                 text_count(outcomes->skipped).text);
}

static void describe_throughput(const struct summary *summary, const struct span *period,
                                struct text *line)
{
    const struct workload_rules *workload = workload_rules_of(summary);
    text_add(line, ": %s %s in the last %.0fs",
             workload_rate_text(workload, (double)period->leading_count / period->seconds).text,
             workload->throughput->title, period->seconds);
    if (workload_own_throughput(workload))
        text_add(line, " (%s tps)", text_tps(completed_tps(period, ALL_TYPES)).text);
    size_t leading = catalog_leading_type(summary->catalog);
    describe_latency(period, leading, catalog_type_title(summary->catalog, leading), 90, line);
}

static void describe_groups(const struct summary *summary, const struct span *period,
                            struct text *line)
{
    text_add(line, ": in the last %.0fs", period->seconds);
    for (size_t group = 0; group < MIN(summary->group_count, MOST_GROUPS_IN_LINE); group++) {
        size_t scope = summary_scope_of_group(summary, group);
        text_add(line, "%s %s %s tps", group ? ";" : "", catalog_type_key(summary->catalog, scope),
                 text_tps(completed_tps(period, scope)).text);
        describe_latency(period, scope, "", 99, line);
    }
}

static void describe_phase(const struct run_progress *progress, int64_t elapsed_ns,
                           struct text *line)
{
    struct phase_progress phase = run_progress_phase(progress);
    phase.left_ns -= elapsed_ns - progress->at_ns;
    text_add(line, "%s%s", progress->summary->workload->simulated ? "[simulated] " : "",
             run_phase_name(phase.phase));
    if (elapsed_ns >= 0)
        text_add(line, " at %s", text_duration(elapsed_ns / NS_PER_S * NS_PER_S).text);
    if (phase.length_ns)
        text_add(line, ", %s", run_time_note(phase).text);
    text_add(line, "%s", run_stage_text(progress, ", ").text);
}

static void describe_agents(const struct summary *summary, struct text *line)
{
    struct agent_counts agents = summary_agent_counts(summary);
    if (agents.lost)
        text_add(line, ", %zu agent%s lost", agents.lost, text_plural(agents.lost));
    if (agents.in_outage)
        text_add(line, ", outage on %zu agent%s", agents.in_outage, text_plural(agents.in_outage));
}

void run_describe_period(const struct run_progress *progress, const struct span *period,
                         struct text *line)
{
    const struct summary *summary = progress->summary;
    int64_t end_ns = summary->order.next_second * NS_PER_S;
    // The phase and the stage are those in which the period ended.
    struct run_progress then = *progress;
    then.at_ns = end_ns - 1;
    describe_phase(&then, end_ns, line);
    struct text events = {0};
    events_name_running(summary, period->from_ns, end_ns, &events);
    if (events.length > 0)
        text_add(line, ", with %s", events.bytes);
    free(events.bytes);
    if (summary->catalog->n_groups > 0)
        describe_groups(summary, period, line);
    else if (summary->offered)
        describe_offered(summary, period, line);
    else
        describe_throughput(summary, period, line);
    const Pb__Outcomes *outcomes = &span_type(period, ALL_TYPES)->measured.outcomes;
    uint64_t errors = run_errors_among(outcomes);
    text_add(line, ", %s error%s, %s %s", text_count(errors).text, text_plural(errors),
             text_count(outcomes->retries).text, outcomes->retries == 1 ? "retry" : "retries");
    describe_agents(summary, line);
}

void run_describe_as_pgbench(const struct summary *summary, const struct span *period,
                             bool has_unix_time, struct text *line)
{
    const Pb__Workload *workload = summary->workload;
    struct pgbench_figures figures = pgbench_figures_of(period, ALL_TYPES);
    double start_s = has_unix_time ? clock_seconds(summary->header->started_at_unix_ns) : 0;
    text_add(line, "progress: %.*f s, %.1f tps, lat %.3f ms stddev %.3f, %" PRIu64 " failed",
             has_unix_time ? 3 : 1, start_s + summary->order.next_second,
             completed_tps(period, ALL_TYPES), figures.latency_ms, figures.deviation_ms,
             figures.failed);
    if (workload->rate)
        text_add(line, ", lag %.3f ms", figures.lag_ms);
    if (workload->rate && workload->latency_limit_ns > 0)
        text_add(line, ", %" PRIu64 " skipped", figures.outcomes->skipped);
    if (workload->script->max_tries != 1)
        text_add(line, ", %" PRIu64 " retried, %" PRIu64 " retries", figures.outcomes->retried,
                 figures.outcomes->retries);
}

void run_screen_describe(const void *state, struct text *line)
{
    const struct run_progress *progress = state;
    if (!progress->summary->header)
        return;
    describe_phase(progress, progress->at_ns, line);
    run_describe_wait(progress, line, ": ");
    describe_agents(progress->summary, line);
}
