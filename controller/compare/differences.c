#include "controller/compare/differences.h"
#include "controller/workloads/workloads.h"

#include <string.h>

struct fact {
    const char *group;
    const char *name;
    const char *value;
};

// All that is known about how one run was made.
struct facts {
    size_t count;
    struct fact *items;
    struct arena *arena;
};

enum {
    OTHER_FACTS = 16, // room beside the lists of settings
    FACTS_FOR_EACH_SERVER = 2,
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
            (struct fact){group, text_make_printable(arena_text(facts->arena, name), false),
                          text_make_printable(arena_text(facts->arena, value), false)};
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
    for (size_t i = 0; i < server->n_durability; i++)
        add_fact(facts, group, server->durability[i]->name, server->durability[i]->value);
    for (size_t i = 0; i < server->n_settings; i++)
        add_fact(facts, group, server->settings[i]->name, server->settings[i]->value);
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
            bool seen =
                side == SIDE_B && find_fact(&facts[SIDE_A], fact->group, fact->name) != NULL;
            if (seen || strcmp(a, b) == 0)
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

void differences_compare(struct comparison *comparison)
{
    comparison->difference_count =
        list_differences(&comparison->sides[SIDE_A].runs[0], &comparison->sides[SIDE_B].runs[0],
                         &comparison->differences, &comparison->arena);
}

static const char *unsoundness(const struct side *side, char letter, struct arena *arena)
{
    for (size_t run = 0; run < side->run_count; run++) {
        struct verdict judged = workload_verdict(side->runs[run].summary);
        const struct verdict *verdict = &judged;
        for (size_t i = 0; i < verdict->finding_count; i++)
            if (verdict->findings[i].kind == FINDING_SOUND &&
                verdict->findings[i].status == FINDING_FAIL)
                return arena_format(arena, "%c is unsound: in %s, %s.", letter,
                                    side->runs[run].folder, verdict->findings[i].detail);
    }
    return NULL;
}

static const char *simulation(const struct side *side, char letter, struct arena *arena)
{
    for (size_t run = 0; run < side->run_count; run++)
        if (side->runs[run].summary->workload->simulated)
            return arena_format(arena, "%c is simulated: no database took part.", letter);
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

void differences_warn(struct comparison *comparison)
{
    struct arena *arena = &comparison->arena;
    comparison->warnings = arena_new(arena, SIDES * WARNINGS_FOR_EACH_SIDE, sizeof(char *));
    for (int index = 0; index < SIDES; index++) {
        const struct side *side = &comparison->sides[index];
        char letter = "AB"[index];
        const char *warnings[WARNINGS_FOR_EACH_SIDE] = {unsoundness(side, letter, arena),
                                                        simulation(side, letter, arena),
                                                        unlike_repeats(side, letter, arena)};
        for (size_t i = 0; i < WARNINGS_FOR_EACH_SIDE; i++)
            if (warnings[i] != NULL)
                comparison->warnings[comparison->warning_count++] =
                    text_make_printable(arena_text(arena, warnings[i]), false);
    }
}
