#include "common/base/clock.h"
#include "common/base/message.h"
#include "controller/journal/result_values.h"
#include "controller/report/series.h"
#include "controller/workloads/workloads.h"

#include <inttypes.h>

struct csv {
    const struct summary *summary;
    FILE *out;
    struct histogram scratch;
};

static void write_latency_titles(FILE *out, const char *name)
{
    fprintf(out, ",%1$s_mean_us,%1$s_p50_us,%1$s_p90_us,%1$s_p99_us,%1$s_max_us", name);
}

// Writes the figures of `times` and empties it. No samples leave the cells empty.
static void write_latencies(FILE *out, struct histogram *times)
{
    if (times->spread.count)
        fprintf(out, ",%.0f,%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64,
                spread_mean(&times->spread), histogram_percentile(times, 50),
                histogram_percentile(times, 90), histogram_percentile(times, 99),
                times->spread.max);
    else
        fputs(",,,,,", out);
    histogram_reset(times);
}

static void write_titles(const struct summary *summary, FILE *out)
{
    const struct workload_rules *workload = workload_rules_of(summary);
    fprintf(out, "second,time,phase,simulated,%s,measured_%s", workload->rate_key,
            workload->headline_key);
    for (size_t type = 0; type < summary->catalog->n_types; type++) {
        fprintf(out,
                ",%1$s_committed,%1$s_rolled_back,%1$s_failed,%1$s_unknown,%1$s_unfinished"
                ",%1$s_retries",
                summary->catalog->types[type]->key);
        write_latency_titles(out, summary->catalog->types[type]->key);
    }
    write_latency_titles(out, "loop_lag");
    write_latency_titles(out, "connection_wait");
    fputc('\n', out);
}

static const char *phase_of(const struct summary *summary, uint32_t second)
{
    if (summary_covers_second(summary, second))
        return "measured";
    if (summary->header->window)
        return "outside";
    int64_t at_ns = second * NS_PER_S;
    bool stopped = summary->stopped && at_ns >= summary->stopped->at_ns;
    return at_ns < summary->from_ns && !stopped ? "warmup" : "drain";
}

static void write_type(struct csv *csv, const Pb__Interval *interval, uint32_t type)
{
    Pb__Outcomes sum = PB__OUTCOMES__INIT;
    for (size_t i = 0; i < interval->n_tallies; i++) {
        if (interval->tallies[i]->type != type)
            continue;
        message_add_counters(&sum, interval->tallies[i]->outcomes);
        histogram_add_message(&csv->scratch, interval->tallies[i]->latency_us);
    }
    fprintf(csv->out, ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64,
            sum.committed, sum.rolled_back, sum.failed, sum.unknown, sum.unfinished, sum.retries);
    write_latencies(csv->out, &csv->scratch);
}

static void write_row(void *context, const Pb__Interval *interval)
{
    struct csv *csv = context;
    const struct summary *summary = csv->summary;
    fprintf(csv->out, "%" PRIu32 ",%s,%s,%s", interval->second,
            timestamp_text(summary->header->started_at_unix_ns + interval->second * NS_PER_S).text,
            phase_of(summary, interval->second), summary->workload->simulated ? "true" : "false");
    struct headline_counts headline = summary_headline_of(summary, interval);
    fprintf(csv->out, ",%.0f,%" PRIu64, rate_per_minute(headline.all, 1), headline.measured);
    for (uint32_t type = 0; type < summary->catalog->n_types; type++)
        write_type(csv, interval, type);
    histogram_add_message(&csv->scratch, interval->loop_lag_us);
    write_latencies(csv->out, &csv->scratch);
    histogram_add_message(&csv->scratch, interval->connection_wait_us);
    write_latencies(csv->out, &csv->scratch);
    fputc('\n', csv->out);
}

bool series_write_csv(const struct summary *summary, const char *folder, FILE *out,
                      struct error *error)
{
    struct csv *csv = memory_map(sizeof *csv);
    csv->summary = summary;
    csv->out = out;
    write_titles(summary, out);
    bool whole = summary_visit_seconds(summary, folder, write_row, csv, error);
    memory_unmap(csv, sizeof *csv);
    return whole;
}
