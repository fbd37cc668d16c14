#include "controller/compare/side.h"

#include "common/measure/catalog.h"
#include "controller/compare/batches.h"
#include "controller/compare/differences.h"
#include "controller/figures/stragglers.h"
#include "controller/journal/journal.h"
#include "controller/verdict/require.h"
#include "controller/workloads/workloads.h"

#include <dirent.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

static int is_repeat(const struct dirent *entry)
{
    return fnmatch("run-+([0-9])", entry->d_name, FNM_EXTMATCH) == 0;
}

// Whether the folder itself holds a run. A journal without records does not count: a killed `run
// --repeat` leaves one beside its runs.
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

// Sets `has_failed` if the run stopped early for a reason other than being killed or interrupted.
// Such a stop may be the database's fault, so the caller must not just leave that run out.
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

// Notes stalls or outages. Those in the warm-up are ignored, but those in the drain count, because
// they delay measured transactions.
static void note_gaps(struct troubles *troubles, const struct summary *summary,
                      const struct outage *gaps, size_t count, bool are_outages)
{
    for (const struct outage *gap = gaps; gap < gaps + count; gap++)
        if (gap->end_ns > summary->from_ns &&
            (!summary->header->window || gap->start_ns < summary->to_ns))
            troubles_add_gap(troubles, clock_seconds(gap->end_ns - gap->start_ns), are_outages);
}

static void note_missed_rules(struct side_run *run, const struct verdict *verdict,
                              struct arena *arena)
{
    struct option_list rules = require_to_show(NULL, verdict->summary->header, arena);
    run->missed = arena_new(arena, rules.count + 1, sizeof *run->missed);
    for (size_t i = 0; i < rules.count; i++) {
        struct requirement requirement = require_evaluate(rules.items[i], verdict);
        if (!requirement.met)
            run->missed[run->missed_count++] =
                (struct missed_rule){arena_printable(arena, rules.items[i]),
                                     arena_printable(arena, requirement.observed.text)};
    }
}

static void note_caveats(struct side *side, const struct summary *summary, const char *folder)
{
    side->simulated |= summary->workload->simulated;
    struct verdict verdict = workload_verdict(summary);
    side->runs[side->run_count].is_sound = verdict.sound;
    note_missed_rules(&side->runs[side->run_count], &verdict, &side->arena);
    if (!verdict.sound && !side->unsoundness)
        side->unsoundness =
            arena_format(&side->arena, "in %s, %s", folder, verdict_unsoundness(&verdict));
    const struct finding *kept_up = verdict_finding(&verdict, "kept_up");
    struct troubles troubles = {.runs = 1,
                                .behind_runs = kept_up && kept_up->status == FINDING_WARN,
                                .failed_percent =
                                    row_value(&failed_share_row, summary->measured).least};
    const struct outages *outages = &summary->outages;
    note_gaps(&troubles, summary, outages->stalls, outages->stall_count, false);
    note_gaps(&troubles, summary, outages->merged, outages->count, true);
    note_gaps(&troubles, summary, outages->cuts, outages->cut_count, false);
    troubles_add(&side->troubles, troubles);
    if (troubles.behind_runs > 0 && !side->behind_rate)
        side->behind_rate = arena_text(&side->arena, kept_up->detail);
    const struct finding *failed = verdict_finding(&verdict, "failed");
    if (failed->status == FINDING_WARN && !side->failures)
        side->failures = arena_text(&side->arena, failed->detail);
    struct arena scratch = {0};
    struct stragglers stragglers = stragglers_find(summary, verdict.workload->throughput, &scratch);
    const char *names = stragglers_describe(summary, &stragglers, &(size_t){0}, &scratch);
    if (names && !side->stragglers)
        side->stragglers = arena_format(&side->arena, "in %s, %s", folder, names);
    const struct setting_difference *unlike =
        differences_beyond_drift(side->first->header, summary->header, &scratch);
    bool differs = unlike && strcmp(unlike->name, VERSION_FACT) != 0;
    if (unlike && !side->has_differing_runs)
        side->unlike_repeats =
            arena_format(&side->arena, "%s%s is %s in %s, but %s in %s",
                         strcmp(unlike->group, TABLES_GROUP) == 0 ? "the table " : "", unlike->name,
                         unlike->values[0], side->folders[0], unlike->values[1], folder);
    side->has_differing_runs |= differs;
    arena_clear(&scratch);
}

static bool same_types(const struct summary *a, const struct summary *b)
{
    bool same = a->catalog->n_types == b->catalog->n_types &&
                a->catalog->n_groups == b->catalog->n_groups &&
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

// Returns the run's figures for one stage of --rate, counted from 1, or for the whole measured
// interval if `stage` is 0. Returns NULL if the run lacks that stage.
static const struct span *span_of_run(const struct side *side, const struct summary *summary,
                                      uint32_t stage)
{
    if (stage == 0)
        return summary->measured;
    for (size_t i = 0; same_stages(side->first, summary) && i < summary->offered->stage_count; i++)
        if (summary->offered->stages[i].number == stage)
            return summary->offered->stages[i].figures;
    return NULL;
}

const struct span *side_span(const struct side *side, size_t figure)
{
    uint32_t stage = side->list.items[figure].stage;
    if (side->phases[figure])
        return side->phases[figure];
    if (stage == 0)
        return side->whole;
    return stage <= side->stage_count ? side->stages[stage - 1] : NULL;
}

static bool is_of_phase(struct figure figure)
{
    return figure.event && figure.row->form != KEY_OF_EVENT;
}

// All figures that cover the same phase (before, during or after) of the same event share one span.
// This returns the index of the first of those figures, which owns the span.
static size_t find_phase_owner(const struct side *side, size_t figure)
{
    struct figure own = side->list.items[figure].figure;
    for (size_t i = 0;; i++) {
        struct figure other = side->list.items[i].figure;
        if (is_of_phase(other) && other.phase == own.phase && strcmp(other.event, own.event) == 0)
            return i;
    }
}

static void add_run(struct side *side, const struct summary *summary)
{
    struct estimate *figures = side->runs[side->run_count].figures =
        arena_new(&side->arena, side->list.count, sizeof *figures);
    for (size_t i = 0; i < side->list.count; i++) {
        const struct listed_figure *item = &side->list.items[i];
        const struct span *span = side->phases[i] ? events_span_of(item->figure, summary->measured)
                                                  : span_of_run(side, summary, item->stage);
        figures[i] = figure_estimate(item->figure, span, NULL, 0);
        if (span && side->phases[i] && find_phase_owner(side, i) == i)
            span_add(side->phases[i], span);
    }
    span_add(side->whole, summary->measured);
    for (uint32_t stage = 1; stage <= side->stage_count; stage++)
        if (span_of_run(side, summary, stage))
            span_add(side->stages[stage - 1], span_of_run(side, summary, stage));
    side_server_add_run(&side->server, summary, &side->arena);
    note_caveats(side, summary, side->folders[side->run_count]);
    side->run_count++;
}

// A run's batches of seconds, from which its noise is estimated. Entry 0 covers the measured
// interval, and entry n covers stage n of --rate, or is NULL if the run lacks that stage.
struct batches_by_stage {
    struct batches *of[1 + MAX_RATE_STAGES];
};

static void add_second(void *context, const Pb__Interval *interval)
{
    const struct batches_by_stage *batches = context;
    for (size_t stage = 0; stage < ARRAY_LENGTH(batches->of); stage++)
        if (batches->of[stage])
            batches_add_second(batches->of[stage], interval);
}

static bool estimate_from_batches(struct side *side, struct error *error)
{
    struct batches_by_stage batches = {0};
    for (uint32_t stage = 0; stage <= side->stage_count; stage++)
        if (span_of_run(side, side->first, stage))
            batches.of[stage] = batches_new(span_of_run(side, side->first, stage));
    bool read = summary_visit_seconds(side->first, side->folders[0], add_second, &batches, error);
    for (size_t i = 0; i < side->list.count; i++) {
        const struct listed_figure *item = &side->list.items[i];
        side->estimates[i] = item->figure.event ? side->runs->figures[i]
                             : batches.of[item->stage]
                                 ? batches_estimate(batches.of[item->stage], item->figure)
                                 : (struct estimate){.value = NAN};
    }
    for (size_t stage = 0; stage <= side->stage_count; stage++)
        batches_free(batches.of[stage]);
    return read;
}

static void estimate_from_repeats(struct side *side)
{
    double *values = arena_new(&side->arena, side->run_count, sizeof *values);
    for (size_t i = 0; i < side->list.count; i++) {
        for (size_t run = 0; run < side->run_count; run++)
            values[run] = side->runs[run].figures[i].value;
        side->estimates[i] = figure_estimate(side->list.items[i].figure, side_span(side, i), values,
                                             side->run_count);
        for (size_t run = 0;
             side->list.items[i].figure.row->form == KEY_OF_EVENT && run < side->run_count; run++)
            side->estimates[i].room_above += side->runs[run].figures[i].room_above;
    }
}

// Finds the side's runs and reads the first. Returns how many runs it found, or 0 on failure.
static size_t load_first_run(struct side *side, const char *path, struct error *error)
{
    side->name = arena_printable(&side->arena, path);
    side->has_chosen_runs = side->run_count > 0;
    size_t found = find_runs(side, path);
    bool has_failed = false;
    side->first = load_run(side->folders[0], false, &has_failed, error);
    if (!side->first)
        return 0;
    const Pb__Workload *workload = side->first->workload;
    side->whole = span_new(workload, true, 0, 0);
    side->stage_count = workload->rate && workload->rate->is_staged ? workload->rate->n_stages : 0;
    side->stages = arena_new(&side->arena, side->stage_count, sizeof(struct span *));
    for (size_t i = 0; i < side->stage_count; i++)
        side->stages[i] = span_new(workload, false, 0, 0);
    return found;
}

static bool load_figures(struct side *side, size_t found, struct error *error)
{
    bool has_failed = false;
    side->estimates = arena_new(&side->arena, side->list.count, sizeof *side->estimates);
    side->runs = arena_new(&side->arena, found, sizeof *side->runs);
    side->phases = arena_new(&side->arena, side->list.count, sizeof(struct span *));
    for (size_t i = 0; i < side->list.count; i++)
        if (is_of_phase(side->list.items[i].figure))
            side->phases[i] = find_phase_owner(side, i) < i
                                  ? side->phases[find_phase_owner(side, i)]
                                  : span_new(side->first->workload, true, 0, 0);
    add_run(side, side->first);
    for (size_t run = 1; run < found; run++) {
        bool is_last = run + 1 == found && !side->has_chosen_runs;
        struct summary *summary = load_run(side->folders[run], is_last, &has_failed, error);
        if (summary && !same_types(side->first, summary)) {
            summary_free(summary);
            return error_set(error,
                             "%s ran other transactions than %s, so they are no repeats; "
                             "move one out of the folder",
                             side->folders[run], side->folders[0]);
        }
        if (summary)
            add_run(side, summary);
        else if (is_last && !has_failed)
            side->left_out = arena_text(&side->arena, error->message);
        else
            return false;
        summary_free(summary);
    }
    if (side->run_count == 1)
        return estimate_from_batches(side, error);
    estimate_from_repeats(side);
    return true;
}

const struct summary *side_leading_group(const struct side *side)
{
    const Pb__Catalog *catalog = side->first->catalog;
    size_t scope = side->list.items[THROUGHPUT_FIGURE].figure.type;
    return side->first->groups[catalog->n_groups ? scope - catalog_scope_of_group(catalog, 0) : 0];
}

// Gives `side` a copy of the first side's list of figures. The two may number their transaction
// types and groups differently, so each figure's `type` is translated.
static void share_list(struct side *side, const struct side *first)
{
    side->has_other_types = first->has_other_types;
    side->list = first->list;
    side->list.items =
        arena_copy(&side->arena, first->list.items, first->list.count * sizeof *first->list.items);
    for (size_t i = 0; i < side->list.count; i++) {
        struct figure *figure = &side->list.items[i].figure;
        figure->type =
            catalog_same_scope(side->first->catalog, first->first->catalog, figure->type);
    }
}

static struct figure_scope find_common_events(struct side *sides, size_t count)
{
    const Pb__Header *header = sides->first->header;
    Pb__Event **events = arena_new(&sides->arena, header->n_events + 1, sizeof(Pb__Event *));
    struct figure_scope scope = {sides->first->catalog, .events = events};
    for (size_t i = 0; i < header->n_events; i++) {
        bool is_common = true;
        for (const struct side *side = sides; side < sides + count; side++)
            is_common &= events_find(side->first, header->events[i]->name) != NULL;
        if (is_common)
            events[scope.event_count++] = header->events[i];
    }
    return scope;
}

static bool list_figures(struct side *sides, size_t count, const char *decide, struct error *error)
{
    const Pb__Catalog *catalog = sides->first->catalog;
    bool is_common[MAX_TRANSACTION_TYPES + 1 + MAX_GROUPS], shares_group = false;
    for (size_t scope = 0; scope < catalog_scope_of_group(catalog, catalog->n_groups); scope++) {
        is_common[scope] = true;
        for (const struct side *side = sides; side < sides + count; side++) {
            const Pb__Catalog *own = side->first->catalog;
            is_common[scope] &=
                scope == catalog->n_types || catalog_same_scope(own, catalog, scope) != ALL_TYPES;
            sides->has_other_types |= !is_common[scope] || own->n_types != catalog->n_types;
        }
        shares_group |= scope > catalog->n_types && is_common[scope];
    }
    if (catalog->n_groups > 0 && !shares_group)
        return error_set(error, "the sides have no group in common; give the same name to the "
                                "groups that are to be compared");
    struct figure deciding;
    struct figure_scope scope = find_common_events(sides, count);
    struct figure_choice choice = {catalog,
                                   workload_rules_of(sides->first)->throughput,
                                   sides->stage_count,
                                   sides->has_other_types ? is_common : NULL,
                                   decide ? &deciding : NULL,
                                   scope.events,
                                   scope.event_count};
    if (decide && !figure_to_decide(decide, scope, choice.throughput, &deciding, error))
        return false;
    if (decide && catalog_scope_is_named(catalog, deciding.type) && !is_common[deciding.type])
        return error_set(error, "--decide: only some of the sides ran %s; choose a figure of all",
                         catalog_type_key(catalog, deciding.type));
    sides->list = figure_list_make(choice, &sides->arena);
    for (size_t i = 1; i < count; i++)
        share_list(&sides[i], sides);
    return true;
}

bool sides_load(struct side *sides, const char *const *paths, size_t count, const char *decide,
                struct error *error)
{
    size_t *found = arena_new(&sides->arena, count, sizeof *found);
    for (size_t i = 0; i < count; i++) {
        found[i] = load_first_run(&sides[i], paths[i], error);
        if (found[i] == 0)
            return false;
        const struct workload_rules *a = workload_rules_of(sides[0].first);
        const struct workload_rules *b = workload_rules_of(sides[i].first);
        if (a->report != b->report)
            return error_set(
                error, "the workloads differ: %s has \"%s\" and %s has \"%s\"; give two of a kind",
                paths[0], a->report->origin, paths[i], b->report->origin);
    }
    bool is_loaded = list_figures(sides, count, decide, error);
    for (size_t i = 0; is_loaded && i < count; i++)
        is_loaded = load_figures(&sides[i], found[i], error);
    return is_loaded;
}

bool side_load(struct side *side, const char *path, struct error *error)
{
    return sides_load(side, &path, 1, NULL, error);
}

void side_fini(struct side *side)
{
    span_free(side->whole);
    for (size_t i = 0; side->phases && i < side->list.count; i++) {
        struct span *shared = side->phases[i];
        for (size_t other = i; shared && other < side->list.count; other++)
            side->phases[other] = side->phases[other] == shared ? NULL : side->phases[other];
        span_free(shared);
    }
    for (size_t i = 0; i < side->stage_count; i++)
        span_free(side->stages[i]);
    summary_free(side->first);
    arena_clear(&side->arena);
}
