#include "controller/compare/comparison.h"

#include "common/base/clock.h"
#include "controller/workloads/workloads.h"

#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct fact {
    const char *group;
    const char *name;
    const char *value;
    bool ordinary; // shown only against a value that is not
};

// All that is known about how one run was made.
struct facts {
    size_t count;
    struct fact *items;
    struct arena *arena;
};

enum {
    OTHER_FACTS = 20, // room beside the lists of settings
    FACTS_FOR_EACH_SERVER = 3,
    WARNINGS_FOR_EACH_SIDE = 3,
};

// They shape the output, not the run.
static const char *const ignored_settings[] = {"out",     "label",  "format", "plain",
                                               "metrics", "repeat", "config", "require"};
// These may differ between the repeats of one experiment.
static const char *const drifting_facts[] = {"seed", "size", "New-Orders since loading", "loaded"};

static bool is_among(const char *name, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}

static struct fact *find_fact(const struct facts *facts, const char *group, const char *name)
{
    for (size_t i = 0; i < facts->count; i++)
        if (strcmp(facts->items[i].group, group) == 0 && strcmp(facts->items[i].name, name) == 0)
            return &facts->items[i];
    return NULL;
}

// The first value given for a name stands.
static void add_fact(struct facts *facts, const char *group, const char *name, const char *value)
{
    if (find_fact(facts, group, name) == NULL)
        facts->items[facts->count++] =
            (struct fact){.group = group,
                          .name = text_make_printable(arena_text(facts->arena, name), false),
                          .value = text_make_printable(arena_text(facts->arena, value), false)};
}

// `fault` is empty if none was seen.
static void add_fault(struct facts *facts, const char *group, const char *name, const char *fault,
                      const char *otherwise)
{
    add_fact(facts, group, name, fault[0] != '\0' ? fault : otherwise);
    find_fact(facts, group, name)->ordinary = fault[0] == '\0';
}

static void add_run_facts(struct facts *facts, const Pb__Header *header)
{
    add_fact(facts, "setting", "orderstorm", header->version);
    add_fact(facts, "setting", "warehouses", text_count(header->workload->units).text);
    add_fact(facts, "setting", "connections", text_count(header->connections).text);
    add_fact(facts, "setting", "agents", text_count(header->n_agents).text);
    if (header->window != NULL)
        add_fact(
            facts, "setting", "window",
            arena_format(facts->arena, "%us to %us", header->window->from_s, header->window->to_s));
    for (size_t i = 0; i < header->n_settings; i++)
        if (!is_among(header->settings[i]->name, ignored_settings, ARRAY_LENGTH(ignored_settings)))
            add_fact(facts, "setting", header->settings[i]->name, header->settings[i]->value);
}

static void add_server_facts(struct facts *facts, const Pb__ServerInfo *server, size_t endpoint)
{
    const char *group =
        endpoint == 0 ? "server" : arena_format(facts->arena, "server %zu", endpoint + 1);
    add_fact(facts, group, "version", server->version);
    add_fact(facts, group, "address", server->address);
    add_fault(facts, group, "pooler", server->behind_pooler ? "yes" : "", "no");
    for (size_t i = 0; i < server->n_durability; i++)
        add_fact(facts, group, server->durability[i]->name, server->durability[i]->value);
    for (size_t i = 0; i < server->n_settings; i++)
        add_fact(facts, group, server->settings[i]->name, server->settings[i]->value);
}

static void add_table_facts(struct facts *facts, const Pb__TableCondition *known)
{
    const Pb__TableCondition *tables = known ? known : &(Pb__TableCondition){0};
    const struct {
        const char *name;
        char **items;
        size_t count;
    } lists[] = {
        {"unlogged tables", tables->unlogged, tables->n_unlogged},
        {"missing keys and indexes", tables->missing_indexes, tables->n_missing_indexes},
        {"tables without statistics", tables->unanalyzed, tables->n_unanalyzed},
    };
    const char *empty = known ? "none" : "unknown";
    for (size_t i = 0; i < ARRAY_LENGTH(lists); i++)
        add_fault(facts, "data", lists[i].name,
                  arena_join(facts->arena, lists[i].items, lists[i].count), empty);
}

static void add_data_facts(struct facts *facts, const Pb__DatasetInfo *dataset)
{
    add_fact(facts, "data", "warehouses loaded", text_count(dataset->warehouses).text);
    add_fact(facts, "data", "size",
             dataset->size_bytes > 0 ? text_bytes(dataset->size_bytes).text : "unknown");
    add_fact(facts, "data", "New-Orders since loading",
             text_count(dataset->orders_since_load).text);
    add_fact(facts, "data", "loaded",
             dataset->ours ? text_date(dataset->loaded_at_unix_s).text : "by another tool");
    add_table_facts(facts, dataset->tables);
    if (!dataset->ours)
        return;
    add_fact(facts, "data", "foreign keys", dataset->foreign_keys ? "yes" : "no");
    add_fact(facts, "data", "partitions", text_count(dataset->partitions).text);
    add_fact(facts, "data", "fill factor", text_count(dataset->fillfactor).text);
}

static struct facts gather_facts(const struct side_run *run, struct arena *arena)
{
    const Pb__Header *header = run->summary->header;
    size_t most = OTHER_FACTS + header->n_settings;
    for (size_t i = 0; i < header->n_servers; i++)
        most += FACTS_FOR_EACH_SERVER + header->servers[i]->n_settings +
                header->servers[i]->n_durability;
    struct facts facts = {.items = arena_new(arena, most, sizeof(struct fact)), .arena = arena};
    add_run_facts(&facts, header);
    for (size_t i = 0; i < header->n_servers; i++)
        add_server_facts(&facts, header->servers[i], i);
    if (header->dataset != NULL)
        add_data_facts(&facts, header->dataset);
    return facts;
}

// A server lists only the settings that differ from their defaults.
static const char *value_in(const struct facts *facts, const struct fact *like)
{
    const struct fact *fact = find_fact(facts, like->group, like->name);
    if (fact != NULL)
        return fact->value;
    return find_fact(facts, like->group, "address") != NULL ? "(default)" : "(none)";
}

static size_t list_differences(const struct side_run *run_a, const struct side_run *run_b,
                               struct setting_difference **list, struct arena *arena)
{
    struct facts facts[SIDES] = {gather_facts(run_a, arena), gather_facts(run_b, arena)};
    *list = arena_new(arena, facts[SIDE_A].count + facts[SIDE_B].count, sizeof **list);
    size_t count = 0;
    for (int side = 0; side < SIDES; side++) {
        for (size_t i = 0; i < facts[side].count; i++) {
            const struct fact *fact = &facts[side].items[i];
            const char *a = value_in(&facts[SIDE_A], fact);
            const char *b = value_in(&facts[SIDE_B], fact);
            const struct fact *of_a = find_fact(&facts[SIDE_A], fact->group, fact->name);
            bool seen = side == SIDE_B && of_a != NULL && !of_a->ordinary;
            if (seen || fact->ordinary || strcmp(a, b) == 0)
                continue;
            size_t place = count; // after the last of its group
            while (place > 0 && strcmp((*list)[place - 1].group, fact->group) != 0)
                place--;
            place = place > 0 ? place : count;
            memmove(*list + place + 1, *list + place, (count++ - place) * sizeof **list);
            (*list)[place] = (struct setting_difference){fact->group, fact->name, {a, b}};
        }
    }
    return count;
}

static const char *unsoundness(const struct side *side, char letter, struct arena *arena)
{
    for (size_t run = 0; run < side->run_count; run++) {
        struct verdict verdict = workload_verdict(side->runs[run].summary);
        for (size_t i = 0; i < verdict.finding_count; i++)
            if (verdict.findings[i].kind == FINDING_SOUND &&
                verdict.findings[i].status == FINDING_FAIL)
                return arena_format(arena, "%c is unsound: in %s, %s.", letter,
                                    side->runs[run].folder, verdict.findings[i].detail);
    }
    return NULL;
}

static const char *unlike_repeats(const struct side *side, char letter, struct arena *arena)
{
    for (size_t run = 1; run < side->run_count; run++) {
        struct setting_difference *list;
        size_t count = list_differences(&side->runs[0], &side->runs[run], &list, arena);
        for (size_t i = 0; i < count; i++)
            if (!is_among(list[i].name, drifting_facts, ARRAY_LENGTH(drifting_facts)))
                return arena_format(arena,
                                    "The runs of %c are not repeats: %s is %s in %s, but %s in %s.",
                                    letter, list[i].name, list[i].values[0], side->runs[0].folder,
                                    list[i].values[1], side->runs[run].folder);
    }
    return NULL;
}

static const char *unlike_latencies(const struct side *sides, struct arena *arena)
{
    bool queues_in_a = summary_latency_includes_queue(sides[SIDE_A].runs[0].summary);
    if (queues_in_a == summary_latency_includes_queue(sides[SIDE_B].runs[0].summary))
        return NULL;
    return arena_format(arena,
                        "The latencies do not measure the same thing: %c is unpaced, so they leave "
                        "out the queue for a connection, which those of %c include.",
                        queues_in_a ? 'B' : 'A', queues_in_a ? 'A' : 'B');
}

static void gather_warnings(struct comparison *comparison)
{
    struct arena *arena = &comparison->arena;
    comparison->warnings = arena_new(arena, SIDES * WARNINGS_FOR_EACH_SIDE + 1, sizeof(char *));
    const char *unlike = unlike_latencies(comparison->sides, arena);
    if (unlike != NULL)
        comparison->warnings[comparison->warning_count++] = unlike;
    for (int index = 0; index < SIDES; index++) {
        const struct side *side = &comparison->sides[index];
        char letter = "AB"[index];
        const char *warnings[WARNINGS_FOR_EACH_SIDE] = {
            unsoundness(side, letter, arena),
            side->simulated ? arena_format(arena, "%c is simulated: no database took part.", letter)
                            : NULL,
            unlike_repeats(side, letter, arena)};
        for (size_t i = 0; i < WARNINGS_FOR_EACH_SIDE; i++)
            if (warnings[i] != NULL)
                comparison->warnings[comparison->warning_count++] =
                    text_make_printable(arena_text(arena, warnings[i]), false);
    }
}

static struct figure_evidence evidence_of(const struct side *side, size_t figure)
{
    return (struct figure_evidence){side->estimates[figure], side->run_count, side->whole->seconds};
}

static void compare_figure(struct comparison *comparison, size_t figure)
{
    struct figure_change *change = &comparison->changes[figure];
    *change = (struct figure_change){.key = comparison->workload->rate_key,
                                     .title = comparison->workload->rate_title};
    if (figure != FIGURE_RATE) {
        const Pb__TransactionType *type =
            comparison->sides[SIDE_A].whole->catalog->types[figure_transaction(figure)];
        double percent = figure_percent(figure);
        change->key = arena_format(&comparison->arena, "%s.p%g", type->key, percent);
        change->title = arena_format(&comparison->arena, "%s p%g", type->title, percent);
    }
    change->comparable = comparison->sides[SIDE_A].estimates[figure].value > 0 &&
                         !isnan(comparison->sides[SIDE_B].estimates[figure].value);
    if (!change->comparable)
        return;
    struct figure_evidence a = evidence_of(&comparison->sides[SIDE_A], figure);
    struct figure_evidence b = evidence_of(&comparison->sides[SIDE_B], figure);
    change->difference = evidence_difference(a, b, CONFIDENCE);
    // The latencies share the risk that the rate has alone.
    bool is_rate = figure == FIGURE_RATE;
    change->judged = judge_change(a, b, is_rate, is_rate ? 1 : comparison->figure_count - 1);
}

static const char *coverage(const struct comparison *comparison)
{
    int repeated =
        (comparison->sides[SIDE_A].run_count > 1) + (comparison->sides[SIDE_B].run_count > 1);
    if (repeated == 2)
        return "The intervals come from the repeats, so they cover run-to-run noise.";
    if (repeated == 1)
        return "One side is a single run: its run-to-run noise is not covered, but taken to "
               "equal that of the other side's repeats.";
    return "Each side is a single run, so run-to-run noise is not covered: the intervals allow "
           "only for noise within a run. To cover it, use `run --repeat 3` or more.";
}

bool comparison_make(struct comparison *comparison, const char *path_a, const char *path_b,
                     struct error *error)
{
    if (!side_load(&comparison->sides[SIDE_A], path_a, error) ||
        !side_load(&comparison->sides[SIDE_B], path_b, error))
        return false;
    const struct summary *first = comparison->sides[SIDE_A].runs[0].summary;
    assert(comparison->sides[SIDE_B].whole->catalog->n_types == first->catalog->n_types);
    comparison->workload = workload_rules_of(first);
    comparison->figure_count = figure_count(first->catalog);
    for (size_t figure = 0; figure < comparison->figure_count; figure++)
        compare_figure(comparison, figure);
    comparison->coverage = coverage(comparison);
    comparison->difference_count =
        list_differences(&comparison->sides[SIDE_A].runs[0], &comparison->sides[SIDE_B].runs[0],
                         &comparison->differences, &comparison->arena);
    gather_warnings(comparison);
    return true;
}

bool comparison_apply_limit(struct comparison *comparison, double limit_percent,
                            struct error *error)
{
    if (!comparison->changes[FIGURE_RATE].difference.has_interval)
        return error_set(error,
                         "--fail-if-worse needs at least two measured seconds on each "
                         "side, and %ss in A; run for longer",
                         comparison->workload->headline_title);
    struct text failed = {0};
    struct text doubtful = {0};
    size_t unjudged = 0;
    for (size_t figure = 0; figure < comparison->figure_count; figure++) {
        struct figure_change *change = &comparison->changes[figure];
        double loss =
            figure == FIGURE_RATE ? -change->difference.change : change->difference.change;
        unjudged += change->judged.judgement == NOT_JUDGED;
        if (change->judged.judgement == NOT_JUDGED || 100 * loss <= limit_percent)
            continue;
        change->fails = change_exceeds_limit(&change->judged, limit_percent);
        struct text *list = change->fails ? &failed : &doubtful;
        text_add(list, "%s%s %+.1f%%", list->length > 0 ? ", " : "", change->title,
                 100 * change->difference.change);
    }
    struct arena *arena = &comparison->arena;
    comparison->limit_percent = limit_percent;
    bool sound = comparison->sides[SIDE_A].sound && comparison->sides[SIDE_B].sound;
    comparison->limit_exceeded = failed.length > 0 || !sound;
    if (failed.length > 0)
        comparison->limit_note =
            arena_format(arena, "Beyond what chance explains, B is worse by more than %g%%: %s.",
                         limit_percent, failed.bytes);
    else if (!sound)
        comparison->limit_note = "An unsound run cannot show that B is no worse; repeat it.";
    else if (doubtful.length > 0)
        comparison->limit_note =
            arena_format(arena,
                         "Nothing is clearly worse by more than %g%%, but noise could explain or "
                         "hide %s; longer runs would tell.",
                         limit_percent, doubtful.bytes);
    else
        comparison->limit_note =
            arena_format(arena, "Nothing is clearly worse by more than %g%%.", limit_percent);
    if (unjudged > 0)
        comparison->limit_note =
            arena_format(arena, "%s Not judged, for too few samples: %zu of the %zu figures.",
                         comparison->limit_note, unjudged, comparison->figure_count);
    free(failed.bytes);
    free(doubtful.bytes);
    return true;
}

void comparison_fini(struct comparison *comparison)
{
    for (int side = 0; side < SIDES; side++)
        side_fini(&comparison->sides[side]);
    arena_clear(&comparison->arena);
}

static struct short_text change_text(double change)
{
    struct short_text result = {">+9999%"};
    if (change < 100)
        snprintf(result.text, sizeof result.text, "%+.*f%%", change < 1 ? 1 : 0, 100 * change);
    return result;
}

struct figure_cells comparison_cells(const struct comparison *comparison, size_t figure)
{
    const struct figure_change *change = &comparison->changes[figure];
    struct figure_cells cells = {{{"-"}, {"-"}}, {"-"}, {"too few samples"}};
    for (int side = 0; side < SIDES; side++) {
        double value = comparison->sides[side].estimates[figure].value;
        if (!isnan(value))
            cells.values[side] =
                (figure == FIGURE_RATE ? text_count : text_latency)((uint64_t)value);
    }
    if (change->comparable)
        cells.change = change_text(change->difference.change);
    if (change->difference.has_interval)
        snprintf(cells.interval.text, sizeof cells.interval.text, "%.12s to %.12s%s",
                 change_text(change->judged.difference.low).text,
                 change_text(change->judged.difference.high).text,
                 change->judged.by_noise_of_a ? " (A)" : "");
    return cells;
}

const char *comparison_describe_side(struct comparison *comparison, int side)
{
    const struct side *described = &comparison->sides[side];
    const char *label = described->runs[0].summary->header->label;
    return arena_format(&comparison->arena, "%s (%s%s%zu run%s, %s measured)", described->name,
                        label, label[0] != '\0' ? "; " : "", described->run_count,
                        text_plural(described->run_count),
                        text_duration(llround(described->whole->seconds * 1e3) * NS_PER_MS).text);
}
