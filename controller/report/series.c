#include "common/base/clock.h"
#include "common/base/message.h"
#include "controller/figures/parts.h"
#include "controller/figures/replicas.h"
#include "controller/figures/server_series.h"
#include "controller/journal/result_values.h"
#include "controller/report/output.h"
#include "controller/workloads/workloads.h"

#include <endian.h>
#include <inttypes.h>
#include <math.h>
#include <mbedtls/base64.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <zlib.h>

struct csv {
    const struct summary *summary;
    FILE *out;
    struct histogram scratch;
    uint64_t waiting;
    struct server_series server;
    struct lag_series *replica_lags;
};

// A script's name may hold anything. A spreadsheet takes a cell for a formula by its first
// character, unless an apostrophe comes before it.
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
    static const char *const outcomes[] = {"committed", "rolled_back", "failed",
                                           "unknown",   "unfinished",  "retries"};
    fputs("second,time,phase,simulated", out);
    if (!workload->is_tps)
        fprintf(out, ",%s", workload->rate_key);
    fprintf(out, ",measured_%s", workload->headline_key);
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

// The figures of all types together. Those of a rate stay empty without one.
static void write_all_types(struct csv *csv, const Pb__Interval *interval)
{
    const struct summary *summary = csv->summary;
    Pb__Outcomes sum = PB__OUTCOMES__INIT;
    for (size_t i = 0; i < interval->n_tallies; i++) {
        message_add_counters(&sum, interval->tallies[i]->outcomes);
        histogram_add_message(&csv->scratch, interval->tallies[i]->latency_us);
    }
    fprintf(csv->out, ",%.10g", summary_tps_of(summary, interval));
    write_latencies(csv->out, &csv->scratch);
    if (!summary->offered) {
        fputs(",,,,,,,", csv->out);
        return;
    }
    uint32_t stage = offered_stage_number(summary, interval->second * NS_PER_S);
    csv->waiting = offered_waiting_after(csv->waiting, interval);
    fprintf(csv->out, ",%s,%.10g,%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64,
            stage ? text_count(stage).text : "", offered_tps_in_second(summary, interval->second),
            interval->rate ? interval->rate->due : 0, sum.skipped, sum.late, sum.backlog,
            csv->waiting);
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

static void write_row(void *context, const Pb__Interval *interval)
{
    struct csv *csv = context;
    const struct summary *summary = csv->summary;
    fprintf(csv->out, "%" PRIu32 ",%s,%s,%s", interval->second,
            timestamp_text(summary->header->started_at_unix_ns + interval->second * NS_PER_S).text,
            phase_of(summary, interval->second), summary->workload->simulated ? "true" : "false");
    if (!workload_rules_of(summary)->is_tps)
        fprintf(csv->out, ",%.0f", summary_rate_of(summary, interval));
    fprintf(csv->out, ",%" PRIu64, summary_headline_of(summary, interval).measured);
    for (uint32_t type = 0; type < summary->catalog->n_types; type++)
        write_type(csv, interval, type);
    histogram_add_message(&csv->scratch, interval->loop_lag_us);
    write_latencies(csv->out, &csv->scratch);
    histogram_add_message(&csv->scratch, interval->connection_wait_us);
    write_latencies(csv->out, &csv->scratch);
    fprintf(csv->out, ",%s,%zu", summary_latency_includes_queue(summary) ? "true" : "false",
            parts_lost_by(summary, interval->second));
    write_all_types(csv, interval);
    write_server(csv, interval->second);
    write_replica_lags(csv, interval->second);
    fputc('\n', csv->out);
}

bool series_write_csv(const struct summary *summary, const char *folder, FILE *out,
                      struct error *error)
{
    struct timeline timeline = {0};
    if (summary->header->n_servers > 0 && !timeline_read_samples(&timeline, folder, error))
        return false;
    struct arena arena = {0};
    struct csv *csv = memory_map(sizeof *csv);
    csv->server = server_series_total(summary, &timeline, &arena);
    timeline_fini(&timeline);
    csv->summary = summary;
    csv->out = out;
    write_titles(summary, out);
    csv->replica_lags = lag_series_new(summary, &arena);
    // A second's lags are known only in later ones.
    bool whole = (!summary->replicas ||
                  summary_visit_seconds(summary, folder, gather_replica_lags, csv, error)) &&
                 summary_visit_seconds(summary, folder, write_row, csv, error);
    memory_unmap(csv, sizeof *csv);
    arena_clear(&arena);
    return whole;
}

enum {
    ENCODING_COOKIE = 0x1c849313,
    COMPRESSION_COOKIE = 0x1c849314,
};

// HdrHistogram's V2 encoding; all big-endian.
struct encoding_header {
    uint32_t cookie;
    uint32_t payload_bytes;
    uint32_t normalising_offset;
    uint32_t digits;
    uint64_t lowest;
    uint64_t highest;
    uint64_t conversion_ratio; // the bits of a double
};

struct compression_header {
    uint32_t cookie;
    uint32_t compressed_bytes;
};

struct hlog {
    const struct summary *summary;
    FILE *out;
    z_stream deflater;
};

// The journal's payload is already that of the V2 encoding. The caller frees the result.
static struct compression_header *compress_counts(z_stream *deflater, ProtobufCBinaryData counts)
{
    struct encoding_header header = {
        .cookie = htobe32(ENCODING_COOKIE),
        .payload_bytes = htobe32((uint32_t)counts.len),
        .digits = htobe32(HISTOGRAM_DIGITS),
        .lowest = htobe64(1),
        .highest = htobe64(HISTOGRAM_HIGHEST_US),
        .conversion_ratio = htobe64(UINT64_C(0x3ff0000000000000)), // 1.0
    };
    deflateReset(deflater);
    uLong room = deflateBound(deflater, sizeof header + counts.len);
    struct compression_header *compressed = memory_new(1, sizeof *compressed + room);
    deflater->next_out = (Bytef *)(compressed + 1);
    deflater->avail_out = (uInt)room;
    deflater->next_in = (Bytef *)&header;
    deflater->avail_in = sizeof header;
    deflate(deflater, Z_NO_FLUSH);
    deflater->next_in = counts.data;
    deflater->avail_in = (uInt)counts.len;
    deflate(deflater, Z_FINISH);
    compressed->cookie = htobe32(COMPRESSION_COOKIE);
    compressed->compressed_bytes = htobe32((uint32_t)deflater->total_out);
    return compressed;
}

static void write_line(struct hlog *hlog, const char *tag, const char *suffix, uint32_t second,
                       const Pb__Histogram *histogram)
{
    if (!histogram || !histogram->count)
        return;
    struct compression_header *compressed = compress_counts(&hlog->deflater, histogram->counts);
    size_t bytes = sizeof *compressed + hlog->deflater.total_out;
    size_t room = 4 * (bytes / 3 + 1) + 1, length;
    unsigned char *encoded = memory_new(room, 1);
    mbedtls_base64_encode(encoded, room, &length, (const unsigned char *)compressed, bytes);
    int64_t from_ns = MAX(second * NS_PER_S, hlog->summary->from_ns);
    int64_t to_ns = MIN((second + INT64_C(1)) * NS_PER_S, hlog->summary->to_ns);
    fputs("Tag=", hlog->out);
    for (const char *c = tag; *c; c++) // a tag ends at a comma or a space
        fprintf(hlog->out, strchr(", %", *c) ? "%%%02X" : "%c", *c);
    fprintf(hlog->out, "%s,%.3f,%.3f,%.3f,%s\n", suffix, clock_seconds(from_ns),
            clock_seconds(to_ns - from_ns), (double)histogram->max / 1e3, encoded);
    free(encoded);
    free(compressed);
}

static void write_second(void *context, const Pb__Interval *interval)
{
    struct hlog *hlog = context;
    for (size_t i = 0; i < interval->n_tallies; i++) {
        const Pb__Tally *tally = interval->tallies[i];
        if (!summary_counts_tally(hlog->summary, interval->second, tally))
            continue;
        const char *key = hlog->summary->catalog->types[tally->type]->key;
        write_line(hlog, key, "", interval->second, tally->latency_us);
        write_line(hlog, key, "_queued", interval->second, tally->queued_us);
    }
}

bool series_write_hlog(const struct summary *summary, const char *folder, FILE *out,
                       struct error *error)
{
    int64_t start_ns = summary->header->started_at_unix_ns;
    fprintf(out,
            "#[Histogram log format version 1.3]\n"
            "#[StartTime: %1$.3f (seconds since epoch), %2$s]\n"
            "#[BaseTime: %1$.3f (seconds since epoch)]\n"
            "#[orderstorm: %3$s latencies in microseconds; Interval_Max in milliseconds%4$s]\n"
            "\"StartTimestamp\",\"Interval_Length\",\"Interval_Max\","
            "\"Interval_Compressed_Histogram\"\n",
            clock_seconds(start_ns), timestamp_text(start_ns).text,
            summary->workload->simulated ? "simulated" : "measured",
            summary_latency_includes_queue(summary) ? ""
                                                    : "; unpaced latency leaves out the queue");

    struct hlog hlog = {.summary = summary, .out = out};
    // Counts rarely repeat in long strings, so looking for matches would only cost time.
    if (deflateInit2(&hlog.deflater, 1, Z_DEFLATED, MAX_WBITS, 8, Z_HUFFMAN_ONLY) != Z_OK)
        return error_set(error, "zlib cannot start: out of memory");
    bool whole = summary_visit_seconds(summary, folder, write_second, &hlog, error);
    deflateEnd(&hlog.deflater);
    return whole;
}
