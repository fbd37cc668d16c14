#include "controller/figures/latency_bounds.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

struct latency_sample latency_until_done(const struct summary *summary, size_t type)
{
    const struct transaction_summary *transaction = &summary->transactions[type];
    bool is_behind = summary->offered && !summary->offered->measured.kept_up;
    return (struct latency_sample){&transaction->measured.latency_us,
                                   {&transaction->from_warmup_us, &transaction->open_at_end_us,
                                    &transaction->measured.skipped_us},
                                   transaction->measured.outcomes.skipped,
                                   is_behind ? transaction->open_at_end_us.spread.count : 0};
}

struct latency_sample latency_of_stage(const struct stage_summary *stage)
{
    return (struct latency_sample){&stage->latency_us,
                                   {&stage->open_at_end_us, &stage->skipped_us},
                                   stage->span.outcomes.skipped,
                                   stage->span.kept_up ? 0 : stage->open_at_end_us.spread.count};
}

struct latency_sample latency_until_response(const struct summary *summary, size_t type)
{
    return summary->catalog->types[type]->deferred
               ? (struct latency_sample){.completed_us = summary_response_us(summary, type)}
               : latency_until_done(summary, type);
}

// The caller frees it.
static struct histogram *with_open_older_than(struct latency_sample sample, double age_us)
{
    struct histogram *times_us = memory_new(1, sizeof *times_us);
    histogram_add(times_us, sample.completed_us);
    for (size_t i = 0; i < ARRAY_LENGTH(sample.open_us) && sample.open_us[i]; i++)
        histogram_add_tail(times_us, sample.open_us[i], (uint64_t)age_us, 0);
    return times_us;
}

static struct latency_bound bound_of(double completed_us, double with_open_us)
{
    return (struct latency_bound){fmax(completed_us, with_open_us), with_open_us > completed_us};
}

struct latency_bound latency_bound_mean(struct latency_sample sample)
{
    double completed_us = spread_mean(&sample.completed_us->spread);
    struct histogram *times_us = with_open_older_than(sample, completed_us);
    struct latency_bound bound = bound_of(completed_us, spread_mean(&times_us->spread));
    free(times_us);
    return bound;
}

static struct p90_evidence weigh(struct latency_sample sample, double percent, uint32_t limit_s)
{
    double completed_us = (double)histogram_percentile(sample.completed_us, percent);
    struct histogram *times_us = with_open_older_than(sample, completed_us);
    struct p90_evidence evidence = {
        bound_of(completed_us, (double)histogram_percentile(times_us, percent)),
        times_us->spread.count, latency_count_slow(times_us, limit_s)};
    free(times_us);
    return evidence;
}

struct latency_bound latency_bound_percentile(struct latency_sample sample, double percent)
{
    return weigh(sample, percent, 0).p90;
}

static bool fills_tail(struct latency_sample sample, uint64_t undone, double percent)
{
    double count = (double)(sample.completed_us->spread.count + undone);
    return 100 * (double)undone > (100 - percent) * count;
}

bool latency_tail_was_skipped(struct latency_sample sample, double percent)
{
    return fills_tail(sample, sample.skipped, percent);
}

struct latency_bound latency_bound_shown(struct latency_sample sample, double percent)
{
    struct latency_bound bound = latency_bound_percentile(sample, percent);
    bound.at_least |= fills_tail(sample, sample.skipped + sample.left_behind, percent);
    return bound;
}

struct p90_evidence latency_bound_p90(struct latency_sample sample, uint32_t limit_s)
{
    return weigh(sample, 90, limit_s);
}

struct short_text latency_bound_text(struct latency_bound bound)
{
    struct short_text text;
    snprintf(text.text, sizeof text.text, "%s%.20s", bound.at_least ? "at least " : "",
             text_latency((uint64_t)bound.us).text);
    return text;
}

struct short_text latency_bound_cell(struct latency_bound bound)
{
    struct short_text text = {"-"};
    if (bound.us > 0)
        snprintf(text.text, sizeof text.text, "%s%.20s", bound.at_least ? ">" : "",
                 text_latency((uint64_t)bound.us).text);
    return text;
}
