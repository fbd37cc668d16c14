#include "controller/figures/summary.h"

#include <sys/param.h>

const struct named_percentile named_percentiles[] = {
    {"p50", 50}, {"p90", 90}, {"p95", 95}, {"p99", 99}, {"p999", 99.9},
};

struct headline_counts summary_headline_of(const struct summary *summary,
                                           const Pb__Interval *interval)
{
    struct headline_counts counts = {0};
    for (size_t i = 0; i < interval->n_tallies; i++) {
        const Pb__Tally *tally = interval->tallies[i];
        if (!summary->catalog->types[tally->type]->in_headline)
            continue;
        counts.all += outcomes_completed(tally->outcomes);
        if (summary_counts_tally(summary, interval->second, tally))
            counts.measured += outcomes_completed(tally->outcomes);
    }
    return counts;
}

uint64_t summary_completed_in(const Pb__Interval *interval)
{
    uint64_t count = 0;
    for (size_t i = 0; i < interval->n_tallies; i++)
        count += outcomes_completed(interval->tallies[i]->outcomes);
    return count;
}

static double per_second_in(const struct summary *summary, const Pb__Interval *interval,
                            bool only_headline)
{
    int64_t start_ns = interval->second * NS_PER_S;
    bool is_cut = summary->load_end_ns > start_ns && summary->load_end_ns < start_ns + NS_PER_S;
    uint64_t count = 0;
    for (size_t i = 0; i < interval->n_tallies; i++) {
        const Pb__Tally *tally = interval->tallies[i];
        // Only the flag tells what ended before the load did.
        if ((tally->measured || !is_cut) &&
            (summary->catalog->types[tally->type]->in_headline || !only_headline))
            count += outcomes_completed(tally->outcomes);
    }
    int64_t part_ns = summary->load_end_ns - MAX(start_ns, summary->workload->warmup_ns);
    return rate_per_second(count, is_cut ? clock_seconds(part_ns) : 1);
}

double summary_rate_of(const struct summary *summary, const Pb__Interval *interval)
{
    return 60 * per_second_in(summary, interval, true);
}

double summary_tps_of(const struct summary *summary, const Pb__Interval *interval)
{
    return per_second_in(summary, interval, false);
}

uint64_t summary_measured_headline(const struct summary *summary)
{
    uint64_t count = 0;
    for (size_t type = 0; type < summary->catalog->n_types; type++)
        if (summary->catalog->types[type]->in_headline)
            count += outcomes_completed(&summary->transactions[type].measured.outcomes);
    return count;
}

uint64_t summary_headline_in_second(const struct summary *summary, uint32_t second)
{
    return summary->latest_headlines[second % REMEMBERED_SECONDS];
}

static double recent_per_second(const struct summary *summary, const uint64_t *latest,
                                uint32_t seconds)
{
    uint32_t end = summary->order.next_second;
    seconds = MIN(seconds, MIN(end, REMEMBERED_SECONDS));
    uint64_t count = 0;
    for (uint32_t second = end - seconds; second < end; second++)
        count += latest[second % REMEMBERED_SECONDS];
    return rate_per_second(count, seconds);
}

double summary_recent_per_minute(const struct summary *summary, uint32_t seconds)
{
    return 60 * recent_per_second(summary, summary->latest_headlines, seconds);
}

double summary_recent_tps(const struct summary *summary, uint32_t seconds)
{
    return recent_per_second(summary, summary->latest_completed, seconds);
}

double rate_per_second(uint64_t count, double seconds)
{
    return seconds > 0 ? (double)count / seconds : 0;
}

double rate_per_minute(uint64_t count, double seconds)
{
    return seconds > 0 ? 60 * (double)count / seconds : 0;
}

const struct histogram *summary_response_us(const struct summary *summary, size_t type)
{
    const struct tally *tally = &summary->transactions[type].measured;
    return summary->catalog->types[type]->deferred ? &tally->queued_us : &tally->latency_us;
}

bool summary_latency_includes_queue(const struct summary *summary)
{
    return summary->workload->wait_scale > 0 || summary->workload->rate;
}

Pb__Outcomes summary_whole_run(const struct summary *summary)
{
    return summary->all->whole_run;
}

uint64_t summary_completed(const struct summary *summary)
{
    return outcomes_completed(&summary->all->measured.outcomes);
}

struct agent_counts summary_agent_counts(const struct summary *summary)
{
    struct agent_counts counts = {0};
    for (size_t i = 0; i < summary->agent_count; i++) {
        if (summary->agents[i].loss)
            counts.lost++;
        else if (summary->agents[i].endpoints_out)
            counts.in_outage++;
    }
    return counts;
}

double time_split_total_us(const Pb__TimeSplit *time)
{
    return (double)time->loop_lag_us + (double)time->connection_wait_us + (double)time->retry_us +
           (double)time->database_us;
}

const char *agent_state_name(enum agent_state state)
{
    return state == AGENT_FINISHED ? "finished" : state == AGENT_LOST ? "lost" : "unknown";
}

uint64_t latency_count_slow(const struct histogram *times_us, uint32_t limit_s)
{
    uint64_t limit_us = limit_s * (uint64_t)(NS_PER_S / NS_PER_US);
    uint64_t slow = 0;
    for (struct histogram_slot slot = {0}; histogram_next(times_us, &slot);)
        if (MIN(slot.highest_us, times_us->spread.max) >= limit_us)
            slow += slot.count;
    return slow;
}

bool latency_misses_p90_limit(const struct histogram *times_us, uint32_t limit_s)
{
    return latency_count_slow(times_us, limit_s) > times_us->spread.count / 10;
}

const struct endpoint_tally *summary_replica_tally(const struct summary *summary, size_t replica)
{
    return &summary->fleet->endpoints[summary->header->n_servers + replica];
}
