#include "controller/compare/side.h"

#include "common/base/clock.h"
#include "common/base/text.h"
#include "controller/journal/journal.h"
#include "controller/workloads/workloads.h"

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
    stretch->seconds += summary->measured_s;
    for (int type = 0; type < TRANSACTION_TYPES; type++)
        histogram_add(&stretch->latency_us[type], &summary->transactions[type].measured.latency_us);
}

static void estimate_from_repeats(struct side *side)
{
    struct stretch *parts = memory_map(side->run_count * sizeof *parts);
    for (size_t i = 0; i < side->run_count; i++)
        add_run(&parts[i], side->runs[i].summary);
    for (size_t figure = 0; figure < FIGURES; figure++)
        side->estimates[figure] = figure_estimate(figure, side->whole, parts, side->run_count);
    memory_unmap(parts, side->run_count * sizeof *parts);
}

static bool estimate_from_batches(struct side *side, struct error *error)
{
    const struct summary *summary = side->runs[0].summary;
    struct journal_reader *reader = journal_open(side->runs[0].folder, error);
    if (reader == NULL)
        return false;
    int64_t first_s = (summary->from_ns + NS_PER_S - 1) / NS_PER_S;
    int64_t end_s = summary->to_ns / NS_PER_S;
    struct batches *batches = batches_new(end_s > first_s ? (size_t)(end_s - first_s) : 0);
    for (const Pb__Interval *interval; (interval = journal_next_interval(reader)) != NULL;) {
        if (interval->second < first_s || interval->second >= end_s)
            continue;
        for (size_t i = 0; i < interval->n_tallies; i++) {
            const Pb__Tally *tally = interval->tallies[i];
            if (summary_counts_tally(summary, interval->second, tally))
                batches_add(batches, (size_t)(interval->second - first_s), tally->type,
                            tally->latency_us);
        }
    }
    for (size_t figure = 0; figure < FIGURES; figure++)
        side->estimates[figure] = batches_estimate(batches, figure, side->whole);
    batches_free(batches);
    journal_reader_free(reader);
    return true;
}

bool side_load(struct side *side, const char *path, struct error *error)
{
    side->name = text_make_printable(arena_text(&side->arena, path), false);
    side->whole = memory_map(sizeof *side->whole);
    find_runs(side, path);
    for (size_t i = 0; i < side->run_count; i++) {
        if (!load_run(&side->runs[i], error))
            return false;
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
    for (size_t i = 0; i < side->run_count; i++)
        summary_free(side->runs[i].summary);
    memory_unmap(side->whole, sizeof *side->whole);
    arena_clear(&side->arena);
}
