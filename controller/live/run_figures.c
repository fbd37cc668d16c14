#include "controller/live/run_figures.h"

#include "common/base/clock.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

// An agent reports every second, so a silence longer than this is shown to the user.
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

const struct span *run_shown_span(const struct summary *summary)
{
    return summary->measured_s > 0 ? summary->measured : summary->whole_run;
}

struct short_text run_latency_cell(const struct span *span, size_t type, double statistic)
{
    return value_cell(IN_MICROSECONDS, latency_value(span, type, statistic));
}

uint32_t run_recent_seconds(const struct summary *summary)
{
    return summary->standstill_s > 0 ? MIN(summary->standstill_s, RECENT_SECONDS) : RECENT_SECONDS;
}

double run_recent_offered_tps(const struct summary *summary, uint32_t seconds)
{
    uint32_t end = summary->order.next_second, first = end - MIN(end, seconds);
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
    // A progress line's period may end just as its phase does.
    bool is_over = phase.left_ns == 0 && !phase.is_estimate;
    if (phase.length_ns)
        snprintf(note.text, sizeof note.text, "%s%.20s left",
                 phase.phase == PHASE_DRAINING ? "up to "
                 : phase.is_estimate           ? "about "
                                               : "",
                 is_over ? "0s" : layout_whole_seconds(phase.left_ns).text);
    return note;
}
