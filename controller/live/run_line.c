// A run's progress in one line, for output that is not a terminal.
#include "common/measure/catalog.h"
#include "controller/journal/result_values.h"
#include "controller/live/run_figures.h"
#include "controller/workloads/workloads.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

static void describe_offered(const struct summary *summary, struct text *line)
{
    text_add(line, ": %s tps offered and %s achieved in the last %" PRIu32 "s, %s waiting",
             text_tps(run_recent_offered_tps(summary)).text,
             text_tps(summary_recent_tps(summary, RECENT_SECONDS)).text,
             MIN(summary->order.next_second, RECENT_SECONDS),
             text_count(summary->offered->waiting).text);
    size_t all = summary->catalog->n_types;
    if (run_shown_tally(summary, all)->latency_us.spread.count)
        text_add(line, ", p99 %s", run_shown_percentile(summary, all, 99).text);
    Pb__Outcomes outcomes = summary_whole_run(summary);
    if (summary->workload->latency_limit_ns > 0)
        text_add(line, ", %s late, %s skipped", text_count(outcomes.late).text,
                 text_count(outcomes.skipped).text);
}

static void describe_headline(const struct summary *summary, struct text *line)
{
    const struct workload_rules *workload = workload_rules_of(summary);
    text_add(line, ": %s %s in the last %" PRIu32 "s",
             headline_rate_text(workload, summary_recent_per_minute(summary, RECENT_SECONDS)).text,
             workload->rate_title, MIN(summary->order.next_second, RECENT_SECONDS));
    if (!workload->is_tps)
        text_add(line, " (%s tps)", text_tps(summary_recent_tps(summary, RECENT_SECONDS)).text);
    if (summary->measured_s > 0) {
        text_add(line, ", %s measured",
                 headline_rate_text(workload, summary->headline_per_minute).text);
        if (!isnan(workload->efficiency(summary)))
            text_add(line, " (efficiency %.1f%%)", workload->efficiency(summary));
    }
    size_t leading = catalog_leading_type(summary->catalog);
    const struct histogram *latency = &run_shown_tally(summary, leading)->latency_us;
    if (latency->spread.count)
        text_add(line, ", %s p90 %s", catalog_type_title(summary->catalog, leading),
                 run_percentile_text(latency, 90).text);
}

static void describe_figures(const struct summary *summary, struct text *line)
{
    if (summary->offered)
        describe_offered(summary, line);
    else
        describe_headline(summary, line);
    Pb__Outcomes outcomes = summary_whole_run(summary);
    uint64_t errors = run_errors_among(&outcomes);
    text_add(line, ", %s error%s, %s %s", text_count(errors).text, text_plural(errors),
             text_count(outcomes.retries).text, outcomes.retries == 1 ? "retry" : "retries");
}

void run_screen_describe(const void *state, struct text *line)
{
    const struct run_progress *progress = state;
    struct phase_progress phase = run_progress_phase(progress);
    text_add(line, "%s%s", progress->summary->header->workload->simulated ? "[simulated] " : "",
             run_phase_name(phase.phase));
    if (phase.length_ns)
        text_add(line, ", %s", run_time_note(phase).text);
    text_add(line, "%s", run_stage_text(progress, ", ").text);
    if (!run_describe_wait(progress, line, ": ") && progress->summary->order.next_second)
        describe_figures(progress->summary, line);
    struct agent_counts agents = summary_agent_counts(progress->summary);
    if (agents.lost)
        text_add(line, ", %zu agent%s lost", agents.lost, text_plural(agents.lost));
    if (agents.in_outage)
        text_add(line, ", outage on %zu agent%s", agents.in_outage, text_plural(agents.in_outage));
}
