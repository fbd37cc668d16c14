// The charts of throughput and latency over time, and the marks that all charts over time share.
#include "common/base/clock.h"
#include "common/measure/catalog.h"
#include "controller/figures/server_series.h"
#include "controller/report/sections.h"

#include <math.h>

static const char *const line_names[LATENCY_LINES] = {"p50", "p90", "p99", "maximum"};

struct short_text sections_moment(int64_t at_ns)
{
    return unit_text(UNIT_ELAPSED_S, at_ns > 0 ? clock_seconds(at_ns) : 0);
}

static struct mark mark_of(enum mark_kind kind, int64_t from_ns, int64_t to_ns, const char *label)
{
    return (struct mark){kind, clock_seconds(from_ns), clock_seconds(to_ns), label};
}

static struct mark mark_span(enum mark_kind kind, const struct outage *span, struct arena *arena)
{
    return mark_of(kind, span->start_ns, span->end_ns,
                   arena_format(arena, "%s of %.1f s from %s",
                                kind == MARK_STALL ? "stall" : "outage",
                                clock_seconds(span->end_ns - span->start_ns),
                                sections_moment(span->start_ns).text));
}

static struct mark mark_host(enum mark_kind kind, const char *what, int64_t from_ns, int64_t to_ns,
                             struct arena *arena)
{
    return mark_of(kind, from_ns, to_ns,
                   arena_format(arena, "%s for %.1f s from %s", what,
                                clock_seconds(to_ns - from_ns), sections_moment(from_ns).text));
}

// Marks the times at which a host was cut off from the database or lost its link to the controller,
// and returns the number of marks. A host that suffered both gets one mark.
static size_t mark_hosts(const struct summary *summary, struct mark *marks, struct arena *arena)
{
    const struct outages *outages = &summary->outages;
    size_t count = 0;
    for (const struct outage *cut = outages->cuts; cut && cut < outages->cuts + outages->cut_count;
         cut++)
        marks[count++] = mark_host(
            MARK_CUT, arena_format(arena, "%s cut off", summary->agents[cut->agent].plan->name),
            cut->start_ns, cut->end_ns, arena);
    for (size_t i = 0; i < summary->link_down_count; i++) {
        const Pb__LinkDown *down = &summary->links_down[i];
        if (!outages_interrupt(outages, down->start_ns, down->end_ns))
            marks[count++] = mark_host(
                MARK_LINK_DOWN,
                arena_format(arena, "link to %s down", summary->agents[down->agent].plan->name),
                down->start_ns, down->end_ns, arena);
    }
    return count;
}

static void make_time_chart(struct report *report)
{
    const struct summary *summary = report->summary;
    struct arena *arena = report->arena;
    size_t seconds = report->timeline.seconds;
    struct checkpoint_seen *checkpoints;
    size_t checkpoint_count = server_checkpoints(summary, &report->timeline, &checkpoints, arena);
    struct mark *marks =
        arena_new(arena,
                  2 + checkpoint_count + summary->outages.count + summary->outages.stall_count +
                      summary->outages.cut_count + summary->link_down_count + summary->agent_count +
                      summary->events.count,
                  sizeof *marks);
    size_t count = 0;

    bool window = summary->header->window != NULL;
    int64_t end_ns = (int64_t)seconds * NS_PER_S;
    if (summary->from_ns > 0)
        marks[count++] =
            mark_of(MARK_UNMEASURED, 0, summary->from_ns, window ? "outside" : "warm-up");
    bool has_drain = summary->counted.planned == 0 || summary->stopped;
    if (summary->to_ns < end_ns && (window || has_drain))
        marks[count++] =
            mark_of(MARK_UNMEASURED, summary->to_ns, end_ns, window ? "outside" : "drain");
    for (size_t i = 0; i < checkpoint_count; i++) {
        const struct checkpoint_seen *seen = &checkpoints[i];
        marks[count++] = mark_of(MARK_CHECKPOINT, seen->at_ns, seen->at_ns,
                                 arena_format(arena, "%s checkpoint, seen at %s",
                                              seen->requested ? "requested" : "timed",
                                              sections_moment(seen->seen_ns).text));
    }
    for (size_t i = 0; i < summary->outages.count; i++)
        marks[count++] = mark_span(MARK_OUTAGE, &summary->outages.merged[i], arena);
    for (size_t i = 0; i < summary->outages.stall_count; i++)
        marks[count++] = mark_span(MARK_STALL, &summary->outages.stalls[i], arena);
    count += sections_mark_events(summary, marks + count);
    count += mark_hosts(summary, marks + count, arena);
    for (size_t i = 0; i < summary->agent_count; i++) {
        const Pb__AgentLost *loss = summary->agents[i].loss;
        if (loss != NULL)
            marks[count++] =
                mark_of(MARK_LOST_AGENT, loss->at_ns, loss->at_ns,
                        arena_format(arena, "%s lost at %s: %s", summary->agents[i].plan->name,
                                     sections_moment(loss->at_ns).text, loss->cause));
    }
    report->time_chart = (struct chart){
        .x = time_axis(seconds), .count = seconds, .marks = marks, .mark_count = count};
}

void sections_latency_over_time(struct report *report, size_t type, bool half_width)
{
    const struct latency_timeline *latency = &report->timeline.latency[type];
    struct chart chart = report->time_chart;
    const Pb__Catalog *catalog = report->summary->catalog;
    chart.title = type == catalog->n_types ? "Latency of all types together"
                                           : arena_format(report->arena, "%s latency",
                                                          catalog_type_title(catalog, type));
    if (report->summary->offered && !half_width) {
        sections_mark_stages(report, &chart);
        chart.caption = "Each completed transaction is plotted at the time at which it completed.";
    }
    chart.half_width = half_width;
    chart.y = latency_axis;
    chart.reduction = REDUCE_WORST;
    chart.least_per_point = latency->merged_s;
    for (int line = 0; line < LATENCY_LINES; line++)
        chart.series[line] = (struct series){line_names[line], latency->us[line]};
    document_chart(report->document, &chart);
}

static void add_throughput_over_time(struct report *report)
{
    const struct summary *summary = report->summary;
    const struct timeline *timeline = &report->timeline;
    size_t leading = catalog_leading_type(summary->catalog);
    struct chart chart = report->time_chart;
    sections_mark_causes(report, &chart);
    chart.title = "Throughput";
    chart.y.title = report->workload->throughput->meaning;
    const struct figure_row *throughput = report->workload->throughput;
    chart.series[0] = (struct series){throughput->title,
                                      timeline_throughput(timeline, throughput, report->arena)};
    chart.least_per_point = timeline->latency[leading].merged_s;
    chart.level_name = "mean of the measured interval";
    chart.level = fmax(row_value(throughput, summary->measured).least, 0);
    if (summary->header->window == NULL && summary->counted.planned > 0)
        chart.caption = "The load thins out at the end, as clients finish their transactions.";
    else if (summary->header->window == NULL)
        chart.caption = "Not measured: the warm-up, and the drain at the end, in which open "
                        "transactions finish and no new ones start.";
    document_chart(report->document, &chart);
}

static void add_other_latencies(struct report *report, size_t leading)
{
    size_t count = report->summary->catalog->n_types;
    document_fold(report->document, "Latency of %s",
                  leading == count ? "each type" : "the other transactions");
    for (size_t type = 0; type < count; type++)
        if (type != leading)
            sections_latency_over_time(report, type, true);
    document_end_fold(report->document);
}

static void add_over_time(struct report *report)
{
    const struct summary *summary = report->summary;
    const struct timeline *timeline = &report->timeline;
    size_t leading =
        summary->offered ? summary->catalog->n_types : catalog_leading_type(summary->catalog);
    document_section(report->document, "over-time", "Over time");
    if (summary->catalog->n_groups > 0)
        sections_groups_over_time(report);
    else if (summary->offered)
        sections_rate_over_time(report);
    else
        add_throughput_over_time(report);
    if (summary->catalog->n_groups > 0)
        leading = summary->catalog->n_types;
    else
        sections_latency_over_time(report, leading, false);
    if (summary->catalog->n_types > 1)
        add_other_latencies(report, leading);

    Pb__Outcomes whole_run = summary_whole_run(summary);
    if (!whole_run.retries && !whole_run.failed && !whole_run.unknown)
        return;
    struct chart chart = report->time_chart;
    chart.title = "Retries and errors";
    chart.y.title = "per second";
    chart.series[0] = (struct series){"retries after a conflict", timeline->retries};
    chart.series[1] = (struct series){"failed or unknown", timeline->errors};
    document_chart(report->document, &chart);
}

void sections_over_time(struct report *report)
{
    make_time_chart(report);
    if (report->timeline.latency)
        add_over_time(report);
}
