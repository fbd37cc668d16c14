#include "controller/compare/side.h"

#include "common/base/clock.h"
#include "common/base/text.h"
#include "controller/journal/journal.h"
#include "controller/workloads/workloads.h"

#include <assert.h>
#include <dirent.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <unistd.h>

static int is_repeat(const struct dirent *entry)
{
    return fnmatch("run-+([0-9])", entry->d_name, FNM_EXTMATCH) == 0;
}

static void find_runs(struct side *side, const char *path)
{
    struct dirent **entries = NULL;
    bool single = access(arena_format(&side->arena, "%s/" JOURNAL_FILE, path), F_OK) == 0;
    int found = single ? 0 : scandir(path, &entries, is_repeat, versionsort);
    side->run_count = found > 0 ? (size_t)found : 1;
    side->runs = arena_new(&side->arena, side->run_count, sizeof *side->runs);
    side->runs[0].folder = path;
    for (int i = 0; i < found; i++) {
        side->runs[i].folder = arena_format(&side->arena, "%s/%s", path, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
}

static bool load_run(struct side_run *run, struct error *error)
{
    run->summary = summary_load(run->folder, error);
    if (run->summary == NULL)
        return false;
    if (run->summary->measured_s <= 0)
        return error_set(error, "%s ended before its measured interval began; repeat that run",
                         run->folder);
    return true;
}

static void add_run(struct stretch *stretch, const struct summary *summary)
{
    assert(summary->catalog->n_types == stretch->catalog->n_types);
    stretch->seconds += summary->measured_s;
    for (size_t type = 0; type < summary->catalog->n_types; type++)
        histogram_add(&stretch->latency_us[type], &summary->transactions[type].measured.latency_us);
}

static void estimate_from_repeats(struct side *side)
{
    struct stretch *parts = stretches_new(side->whole->catalog, side->run_count);
    for (size_t i = 0; i < side->run_count; i++)
        add_run(&parts[i], side->runs[i].summary);
    for (size_t figure = 0; figure < figure_count(side->whole->catalog); figure++)
        side->estimates[figure] = figure_estimate(figure, side->whole, parts, side->run_count);
    stretches_free(parts, side->run_count);
}

// The whole measured seconds of a single run.
struct batching {
    const struct summary *summary;
    int64_t first_s;
    int64_t end_s;
    struct batches *batches;
};

static void add_second(void *context, const Pb__Interval *interval)
{
    const struct batching *run = context;
    if (interval->second < run->first_s || interval->second >= run->end_s)
        return;
    for (size_t i = 0; i < interval->n_tallies; i++) {
        const Pb__Tally *tally = interval->tallies[i];
        if (summary_counts_tally(run->summary, interval->second, tally))
            batches_add(run->batches, (size_t)(interval->second - run->first_s), tally->type,
                        tally->latency_us);
    }
}

static bool estimate_from_batches(struct side *side, struct error *error)
{
    const struct summary *summary = side->runs[0].summary;
    struct batching run = {summary, (summary->from_ns + NS_PER_S - 1) / NS_PER_S,
                           summary->to_ns / NS_PER_S, NULL};
    run.batches = batches_new(summary->catalog,
                              run.end_s > run.first_s ? (size_t)(run.end_s - run.first_s) : 0);
    bool read = summary_visit_seconds(summary, side->runs[0].folder, add_second, &run, error);
    for (size_t figure = 0; figure < figure_count(summary->catalog); figure++)
        side->estimates[figure] = batches_estimate(run.batches, figure, side->whole);
    batches_free(run.batches);
    return read;
}

bool side_load(struct side *side, const char *path, struct error *error)
{
    side->name = text_make_printable(arena_text(&side->arena, path), false);
    find_runs(side, path);
    for (size_t i = 0; i < side->run_count; i++) {
        if (!load_run(&side->runs[i], error))
            return false;
        if (!side->whole)
            side->whole = stretches_new(side->runs[i].summary->catalog, 1);
        add_run(side->whole, side->runs[i].summary);
    }
    if (side->run_count == 1)
        return estimate_from_batches(side, error);
    estimate_from_repeats(side);
    return true;
}

bool side_is_sound(const struct side *side)
{
    for (size_t i = 0; i < side->run_count; i++)
        if (!workload_verdict(side->runs[i].summary).sound)
            return false;
    return true;
}

void side_fini(struct side *side)
{
    if (side->whole)
        stretches_free(side->whole, 1);
    for (size_t i = 0; i < side->run_count; i++)
        summary_free(side->runs[i].summary);
    arena_clear(&side->arena);
}
