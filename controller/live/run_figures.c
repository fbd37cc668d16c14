#include "controller/live/run_figures.h"

#include "common/base/clock.h"
#include "controller/figures/latency_bounds.h"
#include "controller/journal/result_values.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

// An agent reports every second.
#define NOTABLE_SILENCE_NS (3 * NS_PER_S)

int64_t run_silence_ns(const struct run_progress *progress, size_t agent)
{
    int64_t length_ns = progress->at_ns - progress->reported_seconds[agent] * NS_PER_S;
    bool is_awaited = progress->summary->agents[agent].state == AGENT_RUNNING;
    return is_awaited && length_ns > NOTABLE_SILENCE_NS ? length_ns : 0;
}

bool run_describe_wait(const struct run_progress *progress, struct text *line, const char *prefix)
{
    size_t count = 0, longest = 0;
    for (size_t agent = 0; agent < progress->summary->agent_count; agent++) {
        count += run_silence_ns(progress, agent) > 0;
        if (run_silence_ns(progress, agent) > run_silence_ns(progress, longest))
            longest = agent;
    }
    if (count == 0)
        return false;
    text_add(line, "%swaiting for agent %s (no report for %" PRId64 "s)", prefix,
             progress->summary->agents[longest].plan->name,
             run_silence_ns(progress, longest) / NS_PER_S);
    if (count > 1)
        text_add(line, " and %zu more", count - 1);
    return true;
}

const struct tally *run_shown_tally(const struct summary *summary, size_t type)
{
    const struct transaction_summary *transaction = &summary->transactions[type];
    return summary->measured_s > 0 ? &transaction->measured : &transaction->outside;
}

struct short_text run_percentile_text(const struct histogram *histogram, double percent)
{
    return histogram->spread.count ? text_latency(histogram_percentile(histogram, percent))
                                   : (struct short_text){"-"};
}

struct short_text run_shown_percentile(const struct summary *summary, size_t type, double percent)
{
    const struct tally *tally = run_shown_tally(summary, type);
    if (tally->outcomes.skipped == 0)
        return run_percentile_text(&tally->latency_us, percent);
    struct latency_sample sample = {
        &tally->latency_us, {&tally->skipped_us}, tally->outcomes.skipped, 0};
    return latency_bound_cell(latency_bound_shown(sample, percent));
}

double run_recent_offered_tps(const struct summary *summary)
{
    uint32_t end = summary->order.next_second, first = end - MIN(end, RECENT_SECONDS);
    double count = 0;
    for (uint32_t second = first; second < end; second++)
        count += offered_tps_in_second(summary, second);
    return count / MAX(end - first, 1);
}

struct short_text run_stage_text(const struct run_progress *progress, const char *prefix)
{
    struct short_text text = {""};
    uint32_t stage = offered_stage_number(progress->summary, progress->at_ns);
    if (stage > 0)
        snprintf(text.text, sizeof text.text, "%sstage %u of %zu", prefix, stage,
                 progress->summary->workload->rate->n_stages);
    return text;
}

uint64_t run_errors_among(const Pb__Outcomes *outcomes)
{
    return outcomes->failed + outcomes->unknown;
}

struct short_text run_time_note(struct phase_progress phase)
{
    struct short_text note = {""};
    if (phase.length_ns)
        snprintf(note.text, sizeof note.text, "%s%.20s left",
                 phase.phase == PHASE_DRAINING ? "up to "
                 : phase.is_estimate           ? "about "
                                               : "",
                 layout_whole_seconds(phase.left_ns).text);
    return note;
}
