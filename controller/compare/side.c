#include "controller/compare/side.h"

#include "controller/compare/differences.h"
#include "controller/journal/journal.h"
#include "controller/workloads/workloads.h"

#include <assert.h>
#include <dirent.h>
#include <fnmatch.h>
#include <stdlib.h>

static int is_repeat(const struct dirent *entry)
{
    return fnmatch("run-+([0-9])", entry->d_name, FNM_EXTMATCH) == 0;
}

// A series that was killed leaves a journal without records beside its runs.
static bool is_single_run(const char *path)
{
    struct journal_reader *reader = journal_open(path, &(struct error){0});
    bool has_header = reader && journal_next(reader);
    journal_reader_free(reader);
    return has_header;
}

static size_t find_runs(struct side *side, const char *path)
{
    struct dirent **entries = NULL;
    int found = is_single_run(path) ? 0 : scandir(path, &entries, is_repeat, versionsort);
    size_t count = found > 0 ? (size_t)found : 1;
    side->folders = arena_new(&side->arena, count, sizeof *side->folders);
    side->folders[0] = path;
    for (int i = 0; i < found; i++) {
        side->folders[i] = arena_format(&side->arena, "%s/%s", path, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return count;
}

// Being killed or interrupted says nothing about the database, unlike a run's other early ends.
static struct summary *load_run(const char *folder, bool must_be_whole, bool *has_failed,
                                struct error *error)
{
    *has_failed = false;
    struct summary *summary = summary_load(folder, error);
    if (!summary)
        return NULL;
    bool cut_off =
        summary->stopped ? summary->stopped->cause == PB__STOP_CAUSE__INTERRUPTED : !summary->end;
    *has_failed = summary->stopped && !cut_off;
    if (must_be_whole && cut_off)
        error_set(error, "%s was %s", folder,
                  summary->stopped ? "interrupted" : "killed, or is still running");
    else if (summary->measured_s <= 0)
        error_set(error, "%s ended before its measured interval began; repeat that run", folder);
    else
        return summary;
    summary_free(summary);
    return NULL;
}

static void add_latencies(struct stretch *stretch, const struct summary *summary)
{
    assert(summary->catalog->n_types == stretch->catalog->n_types);
    stretch->seconds += summary->measured_s;
    for (size_t type = 0; type < summary->catalog->n_types; type++)
        histogram_add(&stretch->latency_us[type], &summary->transactions[type].measured.latency_us);
}

static void note_caveats(struct side *side, const struct summary *summary, const char *folder)
{
    side->simulated |= summary->workload->simulated;
    struct verdict verdict = workload_verdict(summary);
    for (size_t i = 0; i < verdict.finding_count && !side->unsoundness; i++) {
        const struct finding *finding = &verdict.findings[i];
        if (finding->kind == FINDING_SOUND && finding->status == FINDING_FAIL)
            side->unsoundness = arena_format(&side->arena, "in %s, %s", folder, finding->detail);
    }
    struct arena scratch = {0};
    const struct setting_difference *unlike =
        differences_beyond_drift(side->first->header, summary->header, &scratch);
    if (unlike && !side->unlike_repeats)
        side->unlike_repeats =
            arena_format(&side->arena, "%s is %s in %s, but %s in %s", unlike->name,
                         unlike->values[0], side->folders[0], unlike->values[1], folder);
    arena_clear(&scratch);
}

// `values` has room for `most` runs for each figure.
static void add_run(struct side *side, const struct summary *summary, double *values, size_t most)
{
    struct stretch *run = stretches_new(summary->catalog, 1);
    add_latencies(run, summary);
    for (size_t figure = 0; figure < figure_count(summary->catalog); figure++)
        values[figure * most + side->run_count] = figure_value(figure, run);
    stretches_free(run, 1);
    add_latencies(side->whole, summary);
    note_caveats(side, summary, side->folders[side->run_count++]);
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
    const struct summary *summary = side->first;
    struct batching run = {summary, (summary->from_ns + NS_PER_S - 1) / NS_PER_S,
                           summary->to_ns / NS_PER_S, NULL};
    run.batches = batches_new(summary->catalog,
                              run.end_s > run.first_s ? (size_t)(run.end_s - run.first_s) : 0);
    bool read = summary_visit_seconds(summary, side->folders[0], add_second, &run, error);
    for (size_t figure = 0; figure < figure_count(summary->catalog); figure++)
        side->estimates[figure] = batches_estimate(run.batches, figure, side->whole);
    batches_free(run.batches);
    return read;
}

bool side_load(struct side *side, const char *path, struct error *error)
{
    side->name = text_make_printable(arena_text(&side->arena, path), false);
    size_t found = find_runs(side, path);
    bool has_failed = false;
    side->first = load_run(side->folders[0], false, &has_failed, error);
    if (!side->first)
        return false;
    size_t figures = figure_count(side->first->catalog);
    double *values = arena_new(&side->arena, figures * found, sizeof *values);
    side->whole = stretches_new(side->first->catalog, 1);
    add_run(side, side->first, values, found);
    for (size_t run = 1; run < found; run++) {
        bool is_last = run + 1 == found;
        struct summary *summary = load_run(side->folders[run], is_last, &has_failed, error);
        if (summary)
            add_run(side, summary, values, found);
        else if (is_last && !has_failed)
            side->left_out = arena_text(&side->arena, error->message);
        else
            return false;
        summary_free(summary);
    }
    if (side->run_count == 1)
        return estimate_from_batches(side, error);
    for (size_t figure = 0; figure < figures; figure++)
        side->estimates[figure] =
            figure_estimate(figure, side->whole, &values[figure * found], side->run_count);
    return true;
}

void side_fini(struct side *side)
{
    if (side->whole)
        stretches_free(side->whole, 1);
    summary_free(side->first);
    arena_clear(&side->arena);
}
