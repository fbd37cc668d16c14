// What the agents learned about the database: its description, and its statistics over time.
#include "common/base/clock.h"
#include "controller/report/html/sections.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    CHARTED_ENDPOINTS = 8, // more would swell the page
    MAX_WAIT_KINDS = 256,
    NAMED_WAITS = MAX_SERIES - 1,
};

// One endpoint's samples.
struct samples {
    size_t count;
    const Pb__ServerSample **items;
    double *at_s;
};

struct wait_kind {
    const Pb__WaitEvent *event;
    uint64_t sessions;
};

static struct samples select_samples(const struct page *page, size_t endpoint)
{
    size_t most = page->timeline.sample_count;
    struct samples samples = {
        .items = arena_new(page->arena, most + 1, sizeof(const Pb__ServerSample *)),
        .at_s = values_new(page->arena, most),
    };
    for (size_t i = 0; i < most; i++) {
        const Pb__ServerSample *sample = page->timeline.samples[i];
        double at_s = fmax(0, clock_seconds(sample->at_ns));
        if (sample->endpoint != endpoint ||
            (samples.count > 0 && at_s <= samples.at_s[samples.count - 1]))
            continue;
        samples.items[samples.count] = sample;
        samples.at_s[samples.count++] = at_s;
    }
    return samples;
}

// A counter falls after a restart or a reset; nothing is known about that stretch.
static double growth(uint64_t before, uint64_t now)
{
    return now >= before ? (double)(now - before) : NAN;
}

static double wal_mib_per_s(const Pb__ServerSample *before, const Pb__ServerSample *now)
{
    if (before->wal == NULL || now->wal == NULL)
        return NAN;
    return growth(before->wal->bytes, now->wal->bytes) / (1 << 20) /
           clock_seconds(now->at_ns - before->at_ns);
}

static double checkpoint_buffers_per_s(const Pb__ServerSample *before, const Pb__ServerSample *now)
{
    if (before->checkpoints == NULL || now->checkpoints == NULL)
        return NAN;
    return growth(before->checkpoints->buffers_written, now->checkpoints->buffers_written) /
           clock_seconds(now->at_ns - before->at_ns);
}

static double cache_hit_percent(const Pb__ServerSample *before, const Pb__ServerSample *now)
{
    if (before->cache == NULL || now->cache == NULL)
        return NAN;
    double hit = growth(before->cache->blocks_hit, now->cache->blocks_hit);
    double asked = hit + growth(before->cache->blocks_read, now->cache->blocks_read);
    return asked > 0 ? 100 * hit / asked : NAN;
}

static double blocks_read_per_s(const Pb__ServerSample *before, const Pb__ServerSample *now)
{
    if (before->cache == NULL || now->cache == NULL)
        return NAN;
    return growth(before->cache->blocks_read, now->cache->blocks_read) /
           clock_seconds(now->at_ns - before->at_ns);
}

static const struct {
    const char *title;
    struct axis axis;
    double (*between)(const Pb__ServerSample *before, const Pb__ServerSample *now);
} rates[] = {
    {"Write-ahead log", {.title = "MiB per second"}, wal_mib_per_s},
    {"Checkpoint writes", {.title = "buffers per second"}, checkpoint_buffers_per_s},
    {"Cache hits", {.title = "in shared buffers", .unit = UNIT_PERCENT}, cache_hit_percent},
    {"Cache misses", {.title = "blocks per second"}, blocks_read_per_s},
};

static struct chart sample_chart(const struct page *page, const struct samples *samples,
                                 const char *title)
{
    struct chart chart = page_time_chart(page, title);
    chart.count = samples->count;
    chart.xs = samples->at_s;
    chart.empty_note = "Not available: the role may not read it, or the server does not keep it.";
    return chart;
}

static void write_rates(const struct page *page, const struct samples *samples)
{
    html_group_begin(page->out, "columns");
    for (size_t rate = 0; rate < ARRAY_LENGTH(rates); rate++) {
        double *values = values_new(page->arena, samples->count);
        for (size_t i = 1; i < samples->count; i++)
            values[i] = rates[rate].between(samples->items[i - 1], samples->items[i]);
        struct chart chart = sample_chart(page, samples, rates[rate].title);
        chart.half_width = true;
        chart.y = rates[rate].axis;
        chart.series[0] = (struct series){rates[rate].axis.title, values};
        chart_write(&chart, page->out);
    }
    html_group_end(page->out);
}

// `count` if it is not among them.
static size_t find_wait(const struct wait_kind *kinds, size_t count, const Pb__WaitEvent *event)
{
    size_t index = 0;
    while (index < count && (strcmp(kinds[index].event->name, event->name) != 0 ||
                             strcmp(kinds[index].event->type, event->type) != 0))
        index++;
    return index;
}

static int commonest_first(const void *left, const void *right)
{
    const struct wait_kind *a = left;
    const struct wait_kind *b = right;
    return (a->sessions < b->sessions) - (a->sessions > b->sessions);
}

static size_t rank_waits(const struct samples *samples, struct wait_kind kinds[MAX_WAIT_KINDS])
{
    size_t count = 0;
    for (size_t i = 0; i < samples->count; i++) {
        const Pb__Activity *activity = samples->items[i]->activity;
        for (size_t w = 0; activity != NULL && w < activity->n_waits; w++) {
            size_t index = find_wait(kinds, count, activity->waits[w]);
            if (index == MAX_WAIT_KINDS)
                continue;
            if (index == count)
                kinds[count++] = (struct wait_kind){.event = activity->waits[w]};
            kinds[index].sessions += activity->waits[w]->sessions;
        }
    }
    qsort(kinds, count, sizeof *kinds, commonest_first);
    return count;
}

static const char *wait_name(const struct page *page, const Pb__WaitEvent *event)
{
    return arena_format(page->arena, "%s%s%s", event->type, event->name[0] != '\0' ? ": " : "",
                        event->name);
}

static void write_waits(const struct page *page, const struct samples *samples)
{
    struct wait_kind kinds[MAX_WAIT_KINDS];
    size_t kind_count = rank_waits(samples, kinds);
    size_t named = kind_count < NAMED_WAITS ? kind_count : NAMED_WAITS;
    double *sessions[MAX_SERIES];
    struct chart chart = sample_chart(page, samples, "What the sessions were doing");
    for (size_t s = 0; s <= named; s++) {
        sessions[s] = values_new(page->arena, samples->count);
        if (s < kind_count)
            chart.series[s] =
                (struct series){s < named ? wait_name(page, kinds[s].event) : "other", sessions[s]};
    }
    for (size_t i = 0; i < samples->count; i++) {
        const Pb__Activity *activity = samples->items[i]->activity;
        if (activity == NULL)
            continue;
        if (kind_count == 0)
            chart.empty_note = "Every sample found all sessions idle.";
        for (size_t s = 0; s <= named; s++)
            sessions[s][i] = 0;
        for (size_t w = 0; w < activity->n_waits; w++)
            sessions[find_wait(kinds, named, activity->waits[w])][i] +=
                activity->waits[w]->sessions;
    }
    chart.kind = CHART_STACKED;
    chart.y.title = "active sessions";
    chart.least_per_point = samples->count / 250;
    chart.caption = "Sampled wait events; CPU stands for sessions that waited for nothing.";
    chart_write(&chart, page->out);
}

static void write_statistics(const struct page *page, size_t endpoint)
{
    struct samples samples = select_samples(page, endpoint);
    if (endpoint >= CHARTED_ENDPOINTS) {
        html_element(page->out, "p", "caption", "Only the first %d endpoints have charts.",
                     CHARTED_ENDPOINTS);
    } else if (samples.count < 2) {
        html_element(page->out, "p", "caption", "The server's statistics were not sampled.");
    } else {
        write_rates(page, &samples);
        write_waits(page, &samples);
    }
}

static void write_dataset_facts(const struct page *page)
{
    const Pb__Header *header = page->summary->header;
    const Pb__DatasetInfo *dataset = header->dataset;
    if (dataset == NULL)
        return;
    html_fact(page->out, "Data", "%s warehouse%s in schema %s, %s",
              text_count(dataset->warehouses).text, text_plural(dataset->warehouses),
              dataset->schema,
              dataset->size_bytes > 0 ? text_bytes(dataset->size_bytes).text : "size unknown");
    html_fact(page->out, "Age of the data", "%s New-Orders since it was loaded %s%s",
              text_count(dataset->orders_since_load).text,
              dataset->ours ? "on " : "by another tool",
              dataset->ours ? text_date(dataset->loaded_at_unix_s).text : "");
    if (dataset->ours)
        html_fact(page->out, "Tables", "%s foreign keys, %s partition%s, fill factor %u, seed %llu",
                  dataset->foreign_keys ? "with" : "without",
                  dataset->partitions ? text_count(dataset->partitions).text : "no",
                  text_plural(dataset->partitions), dataset->fillfactor,
                  (unsigned long long)dataset->seed);
}

static void write_description(const struct page *page, const Pb__ServerInfo *server, bool first)
{
    struct text durability = {0};
    for (size_t i = 0; i < server->n_durability; i++)
        text_add(&durability, "%s%s = %s", i > 0 ? ", " : "", server->durability[i]->name,
                 server->durability[i]->value[0] ? server->durability[i]->value : "''");
    html_table_begin(page->out, NULL);
    html_fact(page->out, "Address", "%s", server->address);
    html_fact(page->out, "Version", "%s", server->version[0] != '\0' ? server->version : "unknown");
    html_fact(page->out, "Durability", "%s", durability.length > 0 ? durability.bytes : "unknown");
    if (first)
        write_dataset_facts(page);
    html_table_end(page->out);
    free(durability.bytes);
}

void section_server(const struct page *page)
{
    const Pb__Header *header = page->summary->header;
    if (header->n_servers == 0)
        return;
    html_section_begin(page->out, "server", "The server");
    for (size_t endpoint = 0; endpoint < header->n_servers; endpoint++) {
        const Pb__ServerInfo *server = header->servers[endpoint];
        if (header->n_servers > 1)
            html_element(page->out, "h3", NULL, "Endpoint %zu", endpoint + 1);
        write_description(page, server, endpoint == 0);
        write_statistics(page, endpoint);
        page_write_settings(page, "Settings that differ from their defaults", server->settings,
                            server->n_settings);
    }
    html_section_end(page->out);
}
