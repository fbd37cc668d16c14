#include "controller/compare/differences.h"

#include <string.h>
#include <zlib.h>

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
    OTHER_FACTS = 22, // room beside the lists of settings
    FACTS_FOR_EACH_SERVER = 4,
};

// They shape the output, not the run.
static const char *const ignored_settings[] = {
    "out",     "label",  "format", "plain",  "progress", "report-per-command",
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
    add_fact(facts, "setting", arena_format(facts->arena, "%ss", header->workload->catalog->unit),
             text_count(header->workload->units).text);
    add_fact(facts, "setting", "connections", text_count(header->connections).text);
    add_fact(facts, "setting", "agents", text_count(header->n_agents).text);
    if (!header->workload->script && !header->workload->simulated)
        add_fact(facts, "setting", "SQL revision", text_count(header->workload->sql_revision).text);
    if (header->window != NULL)
        add_fact(
            facts, "setting", "window",
            arena_format(facts->arena, "%us to %us", header->window->from_s, header->window->to_s));
    for (size_t i = 0; i < header->n_settings; i++)
        if (!is_among(header->settings[i]->name, ignored_settings, ARRAY_LENGTH(ignored_settings)))
            add_fact(facts, "setting", header->settings[i]->name, header->settings[i]->value);
}

// A file may have been edited between the runs.
static void add_script_facts(struct facts *facts, const Pb__Workload *workload)
{
    for (size_t type = 0; type < workload->script->n_scripts; type++) {
        ProtobufCBinaryData text = workload->script->scripts[type]->text;
        add_fact(facts, "script", workload->catalog->types[type]->key,
                 arena_format(facts->arena, "weight %u, %zu bytes with CRC-32 %08lx",
                              workload->deck[type], text.len, crc32_z(0, text.data, text.len)));
    }
}

static void add_server_facts(struct facts *facts, const Pb__ServerInfo *server, size_t endpoint)
{
    const char *group =
        endpoint == 0 ? "server" : arena_format(facts->arena, "server %zu", endpoint + 1);
    add_fact(facts, group, "version", server->version);
    add_fact(facts, group, "address", server->address);
    add_fault(facts, group, "pooler", server->behind_pooler ? "yes" : "", "no");
    if (server->cluster)
        add_fact(facts, group, "cluster",
                 arena_format(facts->arena, "%s, %zu nodes", server->cluster->version,
                              server->cluster->n_nodes));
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
    add_fault(facts, "data", "distributed", dataset->distributed ? "yes" : "", "no");
    add_table_facts(facts, dataset->tables);
    if (!dataset->ours)
        return;
    add_fact(facts, "data", "foreign keys", dataset->foreign_keys ? "yes" : "no");
    add_fact(facts, "data", "partitions", text_count(dataset->partitions).text);
    add_fact(facts, "data", "fill factor", text_count(dataset->fillfactor).text);
}

static struct facts gather_facts(const Pb__Header *header, struct arena *arena)
{
    size_t most = OTHER_FACTS + header->n_settings + header->workload->catalog->n_types;
    for (size_t i = 0; i < header->n_servers; i++)
        most += FACTS_FOR_EACH_SERVER + header->servers[i]->n_settings +
                header->servers[i]->n_durability;
    struct facts facts = {.items = arena_new(arena, most, sizeof(struct fact)), .arena = arena};
    add_run_facts(&facts, header);
    if (header->workload->script)
        add_script_facts(&facts, header->workload);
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

size_t differences_list(const Pb__Header *run_a, const Pb__Header *run_b,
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

bool difference_is_drift(const struct setting_difference *difference)
{
    return is_among(difference->name, drifting_facts, ARRAY_LENGTH(drifting_facts));
}

const struct setting_difference *
differences_beyond_drift(const Pb__Header *run_a, const Pb__Header *run_b, struct arena *arena)
{
    struct setting_difference *list;
    size_t count = differences_list(run_a, run_b, &list, arena);
    for (size_t i = 0; i < count; i++)
        if (!difference_is_drift(&list[i]))
            return &list[i];
    return NULL;
}
