// latency.hlog, in HdrHistogram's interval log format.
#include "controller/journal/result_values.h"
#include "controller/report/output.h"

#include <endian.h>
#include <mbedtls/base64.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <zlib.h>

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
    struct histogram *crossing_us;
};

// Compresses a histogram as HdrHistogram's log format requires. The journal already stores `counts`
// in the V2 encoding, so only the header is added. The caller frees the result.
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
    int64_t to_ns = (second + INT64_C(1)) * NS_PER_S;
    if (from_ns < hlog->summary->to_ns)
        to_ns = MIN(to_ns, hlog->summary->to_ns);
    fputs("Tag=", hlog->out);
    // In this format a comma or a space ends the tag, so those and '%' are percent-encoded.
    for (const char *c = tag; *c; c++)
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
        const struct span *span = hlog->summary->measured;
        const char *key = hlog->summary->catalog->types[tally->type]->key;
        if (span_counts(span, interval->second, tally)) {
            write_line(hlog, key, "", interval->second, tally->latency_us);
            write_line(hlog, key, "_queued", interval->second, tally->queued_us);
            continue;
        }
        struct arena arena = {0};
        histogram_reset(hlog->crossing_us);
        span_select_crossing(span, interval->second, tally, hlog->crossing_us);
        write_line(hlog, key, "", interval->second,
                   histogram_to_message(hlog->crossing_us, &arena));
        arena_clear(&arena);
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
    hlog.crossing_us = memory_map(sizeof *hlog.crossing_us);
    bool whole = summary_visit_seconds(summary, folder, write_second, &hlog, error);
    memory_unmap(hlog.crossing_us, sizeof *hlog.crossing_us);
    deflateEnd(&hlog.deflater);
    return whole;
}
