#include "common/base/clock.h"
#include "controller/report/html/sections.h"

static void add_mark(struct page *page, enum mark_kind kind, int64_t from_ns, int64_t to_ns,
                     const char *label)
{
    page->marks[page->mark_count++] =
        (struct mark){kind, clock_seconds(from_ns), clock_seconds(to_ns), label};
}

static struct short_text moment(int64_t at_ns)
{
    return unit_text(UNIT_ELAPSED_S, at_ns > 0 ? clock_seconds(at_ns) : 0);
}

static void mark_unmeasured(struct page *page)
{
    const struct summary *summary = page->summary;
    const char *outside = summary->header->window != NULL ? "outside" : NULL;
    int64_t end_ns = (int64_t)page->timeline.seconds * NS_PER_S;
    if (summary->from_ns > 0)
        add_mark(page, MARK_UNMEASURED, 0, summary->from_ns, outside ? outside : "warm-up");
    if (summary->to_ns < end_ns)
        add_mark(page, MARK_UNMEASURED, summary->to_ns, end_ns, outside ? outside : "drain");
}

static void mark_faults(struct page *page)
{
    const struct summary *summary = page->summary;
    for (size_t i = 0; i < summary->outages.count; i++) {
        const struct outage *outage = &summary->outages.merged[i];
        add_mark(page, MARK_OUTAGE, outage->start_ns, outage->end_ns,
                 arena_format(page->arena, "outage of %.1f s from %s",
                              clock_seconds(outage->end_ns - outage->start_ns),
                              moment(outage->start_ns).text));
    }
    for (size_t i = 0; i < summary->agent_count; i++) {
        const Pb__AgentLost *loss = summary->agents[i].loss;
        if (loss != NULL)
            add_mark(page, MARK_LOST_AGENT, loss->at_ns, loss->at_ns,
                     arena_format(page->arena, "%s lost at %s: %s", summary->agents[i].plan->name,
                                  moment(loss->at_ns).text, loss->cause));
    }
}

static void mark_checkpoints(struct page *page)
{
    const Pb__CheckpointCounters *previous[MAX_ENDPOINTS] = {0};
    for (size_t i = 0; i < page->timeline.sample_count; i++) {
        const Pb__ServerSample *sample = page->timeline.samples[i];
        const Pb__CheckpointCounters *now = sample->checkpoints;
        if (now == NULL || sample->endpoint >= MAX_ENDPOINTS)
            continue;
        const Pb__CheckpointCounters *before = previous[sample->endpoint];
        previous[sample->endpoint] = now;
        if (before != NULL && now->timed + now->requested > before->timed + before->requested)
            add_mark(page, MARK_CHECKPOINT, sample->at_ns, sample->at_ns,
                     arena_format(page->arena, "%s checkpoint, seen at %s",
                                  now->requested > before->requested ? "requested" : "timed",
                                  moment(sample->at_ns).text));
    }
}

void page_collect_marks(struct page *page)
{
    size_t most =
        2 + page->summary->outages.count + page->summary->agent_count + page->timeline.sample_count;
    page->marks = arena_new(page->arena, most, sizeof *page->marks);
    mark_unmeasured(page);
    mark_checkpoints(page);
    mark_faults(page);
}

struct chart page_time_chart(const struct page *page, const char *title)
{
    return (struct chart){
        .title = title,
        .x = time_axis(page->timeline.seconds),
        .count = page->timeline.seconds,
        .marks = page->marks,
        .mark_count = page->mark_count,
    };
}
