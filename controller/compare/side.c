#include "controller/compare/side.h"

#include "controller/compare/differences.h"
#include "controller/journal/journal.h"
#include "controller/workloads/workloads.h"

#include <dirent.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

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
    size_t chosen = side->run_count;
    side->run_count = 0;
    if (chosen > 0)
        return chosen;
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

bool side_run_is_whole(const char *folder, struct error *error)
{
    bool has_failed = false;
    struct summary *summary = load_run(folder, true, &has_failed, error);
    bool is_whole = summary != NULL;
    summary_free(summary);
    return is_whole;
}

static void add_headline(struct stretch *stretch, const struct summary *summary)
{
    stretch->seconds += summary->measured_s;
    for (size_t type = 0; type < summary->catalog->n_types; type++)
        if (summary->catalog->types[type]->in_headline)
            histogram_add(stretch->latency_us, &summary->transactions[type].measured.latency_us);
}

static void add_latencies(struct stretch *stretch, const struct summary *summary)
{
    stretch->seconds += summary->measured_s;
    for (size_t type = 0; type < summary->catalog->n_types; type++)
        histogram_add(&stretch->latency_us[stretch->catalog == &merged_catalog ? 0 : type],
                      &summary->transactions[type].measured.latency_us);
}

static void note_caveats(struct side *side, const struct summary *summary, const char *folder)
{
    side->simulated |= summary->workload->simulated;
    struct verdict verdict = workload_verdict(summary);
    side->runs[side->run_count].is_sound = verdict.sound;
    for (size_t i = 0; i < verdict.finding_count && !side->unsoundness; i++) {
        const struct finding *finding = &verdict.findings[i];
        if (finding->kind == FINDING_SOUND && finding->status == FINDING_FAIL)
            side->unsoundness = arena_format(&side->arena, "in %s, %s", folder, finding->detail);
    }
    const struct finding *kept_up = verdict_finding(&verdict, "kept_up");
    if (kept_up && kept_up->status == FINDING_WARN && !side->behind_rate)
        side->behind_rate = arena_text(&side->arena, kept_up->detail);
    struct arena scratch = {0};
    const struct setting_difference *unlike =
        differences_beyond_drift(side->first->header, summary->header, &scratch);
    if (unlike && !side->unlike_repeats)
        side->unlike_repeats =
            arena_format(&side->arena, "%s is %s in %s, but %s in %s", unlike->name,
                         unlike->values[0], side->folders[0], unlike->values[1], folder);
    arena_clear(&scratch);
}

bool same_types(const struct summary *a, const struct summary *b)
{
    bool same = a->catalog->n_types == b->catalog->n_types &&
                strcmp(a->catalog->workload, b->catalog->workload) == 0;
    for (size_t type = 0; same && type < a->catalog->n_types; type++)
        same = strcmp(a->catalog->types[type]->key, b->catalog->types[type]->key) == 0;
    return same;
}

bool same_stages(const struct summary *a, const struct summary *b)
{
    const Pb__Rate *left = a->workload->rate, *right = b->workload->rate;
    if (!left || !right || !left->is_staged || !right->is_staged ||
        left->n_stages != right->n_stages)
        return false;
    for (size_t i = 0; i < left->n_stages; i++)
        if (left->stages[i]->from_tps != right->stages[i]->from_tps ||
            left->stages[i]->to_tps != right->stages[i]->to_tps)
            return false;
    return true;
}

// NULL for a stage that the run does not hold.
static const struct stage_summary *find_stage(const struct side *side,
                                              const struct summary *summary, size_t index)
{
    for (size_t i = 0; same_stages(side->first, summary) && i < summary->offered->stage_count; i++)
        if (summary->offered->stages[i].number == index + 1)
            return &summary->offered->stages[i];
    return NULL;
}

static void add_stage(struct stretch *stretch, const struct stage_summary *stage)
{
    if (!stage)
        return;
    stretch->seconds += clock_seconds(stage->span.end_ns - stage->span.start_ns);
    histogram_add(stretch->latency_us, &stage->latency_us);
}

static size_t first_figure_of_stage(const struct side *side, size_t index)
{
    return figure_count(side->whole->catalog) + index * FIGURES_PER_STAGE;
}

// Frees the stretch.
static void note_values(struct stretch *stretch, double *values, size_t stride)
{
    for (size_t figure = 0; figure < figure_count(stretch->catalog); figure++)
        values[figure * stride] = figure_value(figure, stretch);
    stretches_free(stretch, 1);
}

// `values` has room for `most` runs for each figure.
static void add_run(struct side *side, const struct summary *summary, double *values, size_t most)
{
    struct stretch *run = stretches_new(side->whole->catalog, 1);
    add_latencies(run, summary);
    note_values(run, &values[side->run_count], most);
    add_latencies(side->whole, summary);
    for (size_t index = 0; index < side->stage_count; index++) {
        run = stretches_new(&merged_catalog, 1);
        add_stage(run, find_stage(side, summary, index));
        note_values(run, &values[first_figure_of_stage(side, index) * most + side->run_count],
                    most);
        add_stage(&side->stages[index], find_stage(side, summary, index));
    }
    run = stretches_new(&merged_catalog, 1);
    add_headline(run, summary);
    for (size_t figure = 0; figure < HEADLINE_FIGURES; figure++)
        side->runs[side->run_count].figures[figure] = figure_estimate(figure, run, NULL, 0);
    note_values(run,
                &values[first_figure_of_stage(side, side->stage_count) * most + side->run_count],
                most);
    add_headline(side->headline, summary);
    side_server_add_run(&side->server, summary, &side->arena);
    note_caveats(side, summary, side->folders[side->run_count]);
    side->run_count++;
}

// The whole seconds of a single run's measured interval, or of one of its stages.
struct batching {
    const struct stretch *whole;
    int64_t first_s;
    int64_t end_s;
    struct batches *batches;
    bool is_headline;
};

struct single_run {
    const struct summary *summary;
    size_t count;
    struct batching parts[2 + MAX_RATE_STAGES];
};

static struct batching batching_of(const struct stretch *whole, int64_t from_ns, int64_t to_ns)
{
    int64_t first_s = (from_ns + NS_PER_S - 1) / NS_PER_S, end_s = to_ns / NS_PER_S;
    return (struct batching){
        whole, first_s, end_s,
        batches_new(whole->catalog, end_s > first_s ? (size_t)(end_s - first_s) : 0), false};
}

static void add_second(void *context, const Pb__Interval *interval)
{
    const struct single_run *run = context;
    for (const struct batching *part = run->parts; part < run->parts + run->count; part++) {
        if (interval->second < part->first_s || interval->second >= part->end_s)
            continue;
        for (size_t i = 0; i < interval->n_tallies; i++) {
            const Pb__Tally *tally = interval->tallies[i];
            if (summary_counts_tally(run->summary, interval->second, tally) &&
                (!part->is_headline || run->summary->catalog->types[tally->type]->in_headline))
                batches_add(part->batches, (size_t)(interval->second - part->first_s),
                            part->whole->catalog == &merged_catalog ? 0 : tally->type,
                            tally->latency_us);
        }
    }
}

static bool estimate_from_batches(struct side *side, struct error *error)
{
    const struct summary *summary = side->first;
    struct single_run run = {
        summary, 1, {batching_of(side->whole, summary->from_ns, summary->to_ns)}};
    for (size_t index = 0; index < side->stage_count; index++) {
        const struct stage_summary *stage = find_stage(side, summary, index);
        struct rate_span span = stage ? stage->span : (struct rate_span){0};
        run.parts[run.count++] = batching_of(&side->stages[index], span.start_ns, span.end_ns);
    }
    run.parts[run.count] = batching_of(side->headline, summary->from_ns, summary->to_ns);
    run.parts[run.count++].is_headline = true;
    bool read = summary_visit_seconds(summary, side->folders[0], add_second, &run, error);
    struct estimate *estimate = side->estimates;
    for (const struct batching *part = run.parts; part < run.parts + run.count; part++) {
        if (part->is_headline)
            estimate = side->headline_estimates;
        for (size_t figure = 0; figure < figure_count(part->whole->catalog); figure++)
            *estimate++ = batches_estimate(part->batches, figure, part->whole);
        batches_free(part->batches);
    }
    return read;
}

static void estimate_from_repeats(struct side *side, double *values, size_t most)
{
    struct estimate *estimate = side->estimates;
    for (size_t part = 0; part <= side->stage_count; part++) {
        const struct stretch *whole = part == 0 ? side->whole : &side->stages[part - 1];
        for (size_t figure = 0; figure < figure_count(whole->catalog); figure++, values += most)
            *estimate++ = figure_estimate(figure, whole, values, side->run_count);
    }
    for (size_t figure = 0; figure < HEADLINE_FIGURES; figure++, values += most)
        side->headline_estimates[figure] =
            figure_estimate(figure, side->headline, values, side->run_count);
}

bool side_load(struct side *side, const char *path, struct error *error)
{
    side->name = text_make_printable(arena_text(&side->arena, path), false);
    bool is_chosen = side->run_count > 0;
    size_t found = find_runs(side, path);
    bool has_failed = false;
    side->first = load_run(side->folders[0], false, &has_failed, error);
    if (!side->first)
        return false;
    side->whole = stretches_new(side->merges_types ? &merged_catalog : side->first->catalog, 1);
    const Pb__Rate *rate = side->first->workload->rate;
    side->stage_count = rate && rate->is_staged ? rate->n_stages : 0;
    if (side->stage_count > 0)
        side->stages = stretches_new(&merged_catalog, side->stage_count);
    side->headline = stretches_new(&merged_catalog, 1);
    side->runs = arena_new(&side->arena, found, sizeof *side->runs);
    size_t figures = first_figure_of_stage(side, side->stage_count) + HEADLINE_FIGURES;
    double *values = arena_new(&side->arena, figures * found, sizeof *values);
    add_run(side, side->first, values, found);
    for (size_t run = 1; run < found; run++) {
        bool is_last = run + 1 == found && !is_chosen;
        struct summary *summary = load_run(side->folders[run], is_last, &has_failed, error);
        if (summary && !same_types(side->first, summary)) {
            summary_free(summary);
            return error_set(error,
                             "%s ran other transactions than %s, so they are no repeats; "
                             "move one out of the folder",
                             side->folders[run], side->folders[0]);
        }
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
    estimate_from_repeats(side, values, found);
    return true;
}

static void free_figures(struct side *side)
{
    if (side->whole)
        stretches_free(side->whole, 1);
    if (side->headline)
        stretches_free(side->headline, 1);
    if (side->stages)
        stretches_free(side->stages, side->stage_count);
    summary_free(side->first);
}

bool sides_load(struct side *sides, const char *const *paths, size_t count, struct error *error)
{
    bool must_merge = false;
    for (size_t i = 0; i < count; i++) {
        if (!side_load(&sides[i], paths[i], error))
            return false;
        const struct workload_rules *a = workload_rules_of(sides[0].first);
        const struct workload_rules *b = workload_rules_of(sides[i].first);
        if (a != b)
            return error_set(
                error, "the workloads differ: %s has \"%s\" and %s has \"%s\"; give two of a kind",
                paths[0], a->report->origin, paths[i], b->report->origin);
        must_merge |= !same_types(sides[0].first, sides[i].first);
    }
    for (size_t i = 0; must_merge && i < count; i++) {
        struct side *side = &sides[i];
        free_figures(side);
        *side = (struct side){.label = side->label,
                              .merges_types = true,
                              .run_count = side->run_count,
                              .folders = side->folders,
                              .left_out = side->left_out,
                              .arena = side->arena};
        if (!side_load(side, paths[i], error))
            return false;
    }
    return true;
}

void side_fini(struct side *side)
{
    free_figures(side);
    arena_clear(&side->arena);
}
