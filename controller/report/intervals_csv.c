#include "common/base/clock.h"
#include "controller/figures/parts.h"
#include "controller/figures/replicas.h"
#include "controller/figures/second_row.h"
#include "controller/figures/server_series.h"
#include "controller/journal/result_values.h"
#include "controller/report/output.h"
#include "controller/workloads/workloads.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

struct csv {
    const struct summary *summary;
    FILE *out;
    struct second_row *row;
    struct server_series server;
    struct lag_series *replica_lags;
};

// Writes a column's title, quoted for CSV, since a script's name may contain anything. If it starts
// with a character that makes a spreadsheet take it for a formula, an apostrophe goes before it.
static void write_title(FILE *out, const char *name, const char *suffix)
{
    bool is_quoted = strpbrk(name, ",\"") != NULL;
    fprintf(out, ",%s%s", is_quoted ? "\"" : "", strspn(name, "=+-@ ") > 0 ? "'" : "");
    for (const char *c = name; *c; c++) {
        if (*c == '"')
            fputc('"', out);
        fputc(*c, out);
    }
    fprintf(out, "_%s%s", suffix, is_quoted ? "\"" : "");
}

static void write_latency_titles(FILE *out, const char *name)
{
    static const char *const suffixes[] = {"mean_us", "p50_us", "p90_us", "p99_us", "max_us"};
    for (size_t i = 0; i < ARRAY_LENGTH(suffixes); i++)
        write_title(out, name, suffixes[i]);
}

// Writes the mean, p50, p90, p99 and maximum, or five empty cells if there are no samples.
static void write_latencies(FILE *out, const struct histogram *times)
{
    if (times->spread.count)
        fprintf(out, ",%.0f,%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64,
                spread_mean(&times->spread), histogram_percentile(times, 50),
                histogram_percentile(times, 90), histogram_percentile(times, 99),
                times->spread.max);
    else
        fputs(",,,,,", out);
}

static void write_titles(const struct summary *summary, FILE *out)
{
    const struct workload_rules *workload = workload_rules_of(summary);
    static const char *const outcomes[] = {"committed", "rolled_back", "failed",
                                           "unknown",   "unfinished",  "retries"};
    fputs("second,time,phase,simulated", out);
    if (workload_own_throughput(workload))
        fprintf(out, ",%s", workload->throughput->key);
    fprintf(out, ",measured_%s", workload->leading_key);
    for (size_t type = 0; type < summary->catalog->n_types; type++) {
        for (size_t i = 0; i < ARRAY_LENGTH(outcomes); i++)
            write_title(out, summary->catalog->types[type]->key, outcomes[i]);
        write_latency_titles(out, summary->catalog->types[type]->key);
    }
    write_latency_titles(out, "loop_lag");
    write_latency_titles(out, "connection_wait");
    fputs(",latency_includes_queue,agents_lost,tps", out);
    write_latency_titles(out, "all");
    fputs(",stage,offered_tps,due,skipped,late,backlog,waiting", out);
    fputs(",wal_bytes,blocks_read,checkpoints_timed,checkpoints_requested,active_sessions", out);
    for (size_t number = 1; number <= summary->header->n_replicas; number++)
        fprintf(out, ",replica_%zu_lag_mean_us,replica_%zu_lag_max_us", number, number);
    for (enum latency_part part = 0; part < LATENCY_PARTS; part++) {
        char name[64];
        snprintf(name, sizeof name, "all_%s", latency_parts[part].key);
        if (latency_parts[part].histogram_offset)
            write_latency_titles(out, name);
    }
    for (size_t number = 1; number <= summary->header->n_watched_hosts; number++)
        fprintf(out,
                ",host_%zu_cpu_share,host_%zu_iowait_share,host_%zu_disk_read_bytes,host_%zu_disk_"
                "write_bytes",
                number, number, number, number);
    for (size_t group = 0; group < summary->catalog->n_groups; group++) {
        char *name = text_format("group_%s", summary->catalog->groups[group]->key);
        write_title(out, name, "tps");
        write_title(out, name, "offered_tps");
        write_latency_titles(out, name);
        free(name);
    }
    if (summary->events.count > 0)
        fputs(",events", out);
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

static void write_type(FILE *out, const struct tally *tally)
{
    const Pb__Outcomes *ends = &tally->outcomes;
    fprintf(out, ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64,
            ends->committed, ends->rolled_back, ends->failed, ends->unknown, ends->unfinished,
            ends->retries);
    write_latencies(out, &tally->latency_us);
}

// Writes the cells for all transaction types together. The cells about --rate stay empty in a run
// without it.
static void write_all_types(FILE *out, const struct second_row *row, bool has_rate)
{
    const struct tally *all = &row->types[row->type_count];
    fprintf(out, ",%.10g", row->tps);
    write_latencies(out, &all->latency_us);
    if (has_rate)
        fprintf(out, ",%s,%.10g,%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64,
                row->stage ? text_count(row->stage).text : "", row->offered_tps, row->due,
                all->outcomes.skipped, all->outcomes.late, all->outcomes.backlog, row->waiting);
    else
        fputs(",,,,,,,", out);
}

static void gather_replica_lags(void *context, const Pb__Interval *interval)
{
    struct csv *csv = context;
    lag_series_add(csv->replica_lags, csv->summary, interval);
}

static void write_replica_lags(const struct csv *csv, uint32_t second)
{
    for (size_t i = 0; i < csv->summary->header->n_replicas; i++) {
        const struct lag_series *series = &csv->replica_lags[i];
        if (isnan(series->commits[second]))
            fputs(",,", csv->out);
        else
            fprintf(csv->out, ",%.0f,%.0f", series->mean_us[second], series->max_us[second]);
    }
}

static void write_if_known(FILE *out, int decimals, double value)
{
    fputc(',', out);
    if (!isnan(value))
        fprintf(out, "%.*f", decimals, value);
}

static void write_server(const struct csv *csv, uint32_t second)
{
    static const enum server_counter counters[] = {SERVER_WAL_BYTES, SERVER_BLOCKS_READ,
                                                   SERVER_CHECKPOINTS_TIMED,
                                                   SERVER_CHECKPOINTS_REQUESTED};
    for (size_t i = 0; i < ARRAY_LENGTH(counters); i++)
        write_if_known(csv->out, 0, csv->server.growth[counters[i]][second]);
    write_if_known(csv->out, 2, csv->server.active_sessions[second]);
}

static void write_groups_and_events(const struct csv *csv)
{
    const struct summary *summary = csv->summary;
    const struct second_row *row = csv->row;
    for (size_t group = 0; group < summary->catalog->n_groups; group++) {
        const struct summary *own = summary->groups[group];
        write_if_known(csv->out, 0, row->group_tps[group]);
        write_if_known(csv->out, 3,
                       own->offered && !isnan(row->group_tps[group])
                           ? offered_tps_in_second(own, row->second)
                           : NAN);
        write_latencies(csv->out, &row->types[summary_scope_of_group(summary, group)].latency_us);
    }
    if (summary->events.count == 0)
        return;
    struct text names = {0};
    events_name_running(summary, row->second * NS_PER_S, (row->second + INT64_C(1)) * NS_PER_S,
                        &names);
    fprintf(csv->out, ",%s", names.length ? names.bytes : "");
    free(names.bytes);
}

static void write_row(void *context, const Pb__Interval *interval)
{
    struct csv *csv = context;
    const struct summary *summary = csv->summary;
    fprintf(csv->out, "%" PRIu32 ",%s,%s,%s", interval->second,
            timestamp_text(summary->header->started_at_unix_ns + interval->second * NS_PER_S).text,
            phase_of(summary, interval->second), summary->workload->simulated ? "true" : "false");
    struct second_row *row = csv->row;
    second_row_read(row, summary, interval);
    const struct figure_row *own = workload_own_throughput(workload_rules_of(summary));
    if (own)
        fprintf(csv->out, ",%.0f", row_throughput(own, row->leading_tps, 1));
    fprintf(csv->out, ",%" PRIu64, row->measured_leading_count);
    for (size_t type = 0; type < row->type_count; type++)
        write_type(csv->out, &row->types[type]);
    write_latencies(csv->out, &row->loop_lag_us);
    write_latencies(csv->out, &row->connection_wait_us);
    fprintf(csv->out, ",%s,%zu", summary_latency_includes_queue(summary) ? "true" : "false",
            parts_lost_by(summary, interval->second));
    write_all_types(csv->out, row, summary->offered != NULL);
    write_server(csv, interval->second);
    write_replica_lags(csv, interval->second);
    for (enum latency_part part = 0; part < LATENCY_PARTS; part++)
        if (latency_parts[part].histogram_offset)
            write_latencies(csv->out, &row->types[row->type_count].parts_us[part]);
    for (size_t host = 0; host < summary->header->n_watched_hosts; host++)
        for (enum host_measure measure = 0; measure < HOST_MEASURES; measure++)
            write_if_known(csv->out, measure < HOST_READS ? 3 : 0,
                           host_in_second(&summary->hosts[host], measure, interval->second));
    write_groups_and_events(csv);
    fputc('\n', csv->out);
}

bool series_write_csv(const struct summary *summary, const char *folder, FILE *out,
                      struct error *error)
{
    struct timeline timeline = {0};
    if (summary->header->n_servers > 0 && !timeline_read_samples(&timeline, folder, error))
        return false;
    struct arena arena = {0};
    struct csv csv = {summary, out, second_row_new(summary),
                      server_series_total(summary, &timeline, &arena),
                      lag_series_new(summary, &arena)};
    timeline_fini(&timeline);
    write_titles(summary, out);
    // The replicas' lag for a second is recorded in later seconds, so it must be read beforehand.
    bool whole = (!summary->replicas ||
                  summary_visit_seconds(summary, folder, gather_replica_lags, &csv, error)) &&
                 summary_visit_seconds(summary, folder, write_row, &csv, error);
    second_row_free(csv.row);
    arena_clear(&arena);
    return whole;
}
