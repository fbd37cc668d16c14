#include "controller/compare/differences.h"

#include "common/script/passwords.h"
#include "controller/journal/result_values.h"

#include <stdlib.h>
#include <string.h>

#define UNKNOWN_SETTING "(no such setting)"

struct fact {
    const char *group;
    const char *name;
    const char *value;
    bool ordinary; // a normal value, shown only if the other run has an abnormal one
};

// All the settings and other facts that were recorded about how one run was made.
struct facts {
    size_t count;
    struct fact *items;
    const Pb__Header *header;
    struct arena *arena;
};

// These facts may differ between the repeats of one experiment.
static const char *const drifting_facts[] = {"seed", "size", "New-Orders since loading", "loaded"};

static struct fact *find_fact(const struct facts *facts, const char *group, const char *name)
{
    for (size_t i = 0; i < facts->count; i++)
        if (strcmp(facts->items[i].name, name) == 0 && strcmp(facts->items[i].group, group) == 0)
            return &facts->items[i];
    return NULL;
}

// Does nothing if the fact already has a value.
static void add_fact(struct facts *facts, const char *group, const char *name, const char *value)
{
    if (find_fact(facts, group, name))
        return;
    if ((facts->count & (facts->count + 1)) == 0)
        facts->items = memory_resize(facts->items, 2 * facts->count + 1, sizeof *facts->items);
    facts->items[facts->count++] = (struct fact){.group = group,
                                                 .name = arena_printable(facts->arena, name),
                                                 .value = arena_printable(facts->arena, value)};
}

static void add_facts(struct facts *facts, const char *group, Pb__Setting *const *settings,
                      size_t count)
{
    for (size_t i = 0; i < count; i++)
        add_fact(facts, group, settings[i]->name, settings[i]->value);
}

// Adds a fact that is worth showing only when something is wrong. `fault` is empty if nothing is,
// and the value is then `otherwise`.
static void add_fault(struct facts *facts, const char *group, const char *name, const char *fault,
                      const char *otherwise)
{
    add_fact(facts, group, name, fault[0] != '\0' ? fault : otherwise);
    find_fact(facts, group, name)->ordinary = fault[0] == '\0';
}

// Joins all the values of an option that may be repeated. They are sorted, so that the order in
// which they were given makes no difference.
static const char *join_values(const Pb__Header *header, const char *name, struct arena *arena)
{
    char **values = arena_new(arena, header->n_settings, sizeof *values);
    size_t count = 0;
    for (size_t i = 0; i < header->n_settings; i++)
        if (strcmp(header->settings[i]->name, name) == 0)
            values[count++] = header->settings[i]->value;
    text_sort(values, count);
    return arena_join(arena, values, count);
}

static void add_run_facts(struct facts *facts, const Pb__Header *header)
{
    add_fact(facts, "setting", VERSION_FACT, header->version);
    add_fact(facts, "setting", arena_format(facts->arena, "%ss", header->workload->catalog->unit),
             text_count(header->workload->units).text);
    add_fact(facts, "setting", "connections", text_count(header->connections).text);
    add_fact(facts, "setting", "agents", text_count(header->n_agents).text);
    if (header->dataset && !header->workload->simulated)
        add_fact(facts, "setting", "SQL revision", text_count(header->workload->sql_revision).text);
    if (header->window != NULL)
        add_fact(
            facts, "setting", "window",
            arena_format(facts->arena, "%us to %us", header->window->from_s, header->window->to_s));
    for (size_t i = 0; i < header->n_settings; i++) {
        const char *name = header->settings[i]->name;
        if (!header->settings[i]->is_incidental && !find_fact(facts, "setting", name))
            add_fact(facts, "setting", name, join_values(header, name, facts->arena));
    }
}

// Records checksums of the scripts and data sets, since a file may have been edited between the
// runs.
static void add_script_facts(struct facts *facts, const Pb__Workload *workload,
                             Pb__TransactionType *const *types)
{
    for (size_t type = 0; workload->script && type < workload->script->n_scripts; type++) {
        const Pb__Script *script = workload->script->scripts[type];
        // The journals of release 0.2.0 hold scripts with their passwords, so remove those before
        // counting the bytes.
        char *text = script_text_without_passwords(script);
        add_fact(facts, "script", types[type]->key,
                 arena_format(facts->arena, "weight %u, %zu bytes with CRC-32 %s",
                              workload->deck[type], strlen(text), script_fingerprint(script).text));
        free(text);
    }
    for (size_t i = 0; workload->script && i < workload->script->n_data; i++) {
        const Pb__DataSet *set = workload->script->data[i];
        add_fact(facts, "data set", set->name,
                 arena_format(facts->arena, "%s rows with SHA-256 %.16s",
                              text_count(set->rows).text, set->sha256));
    }
}

// Returns the server at this index, or NULL beyond the last. The --db endpoints come first, from 0,
// and the replicas follow them.
static const Pb__ServerInfo *server_at(const Pb__Header *header, size_t index)
{
    if (index < header->n_servers)
        return header->servers[index];
    return index - header->n_servers < header->n_replicas
               ? header->replicas[index - header->n_servers]
               : NULL;
}

static const char *group_of_server(const Pb__Header *header, size_t index, struct arena *arena)
{
    if (index >= header->n_servers)
        return arena_format(arena, "replica %zu", index - header->n_servers + 1);
    return index == 0 ? "server" : arena_format(arena, "server %zu", index + 1);
}

static void add_server_facts(struct facts *facts, const Pb__ServerInfo *server, const char *group)
{
    add_fact(facts, group, "version", server->version);
    add_fact(facts, group, "address", server->address);
    add_fault(facts, group, "pooler", server->behind_pooler ? "yes" : "", "no");
    if (server->cluster)
        add_fact(facts, group, "cluster",
                 arena_format(facts->arena, "%s, %zu nodes", server->cluster->version,
                              server->cluster->n_nodes));
    add_facts(facts, group, server->durability, server->n_durability);
    add_facts(facts, group, server->settings, server->n_settings);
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

static const Pb__ServerInfo *server_of_group(const Pb__Header *header, const char *group,
                                             struct arena *arena)
{
    for (size_t i = 0; server_at(header, i); i++)
        if (strcmp(group_of_server(header, i, arena), group) == 0)
            return server_at(header, i);
    return NULL;
}

static int by_name(const void *name, const void *setting)
{
    return strcmp(name, (*(Pb__Setting *const *)setting)->name);
}

// Returns the setting's value if the server has it at its default, and otherwise NULL.
static const char *default_of(const Pb__ServerInfo *server, const char *name)
{
    Pb__Setting *const *found =
        server->n_other_settings == 0
            ? NULL
            : bsearch(name, server->other_settings, server->n_other_settings, sizeof(Pb__Setting *),
                      by_name);
    return found ? (*found)->value : NULL;
}

// A server has hundreds of default settings, so only those that differ from the other server's
// become facts. Anything that the other run's release of orderstorm did not record is left out.
static void add_facts_against(struct facts *facts, const char *group, const Pb__ServerInfo *server,
                              const Pb__ServerInfo *other)
{
    if (other->n_tuning > 0)
        add_facts(facts, group, server->tuning, server->n_tuning);
    for (size_t i = 0; other->n_other_settings > 0 && i < server->n_other_settings; i++) {
        const Pb__Setting *own = server->other_settings[i];
        const char *theirs = default_of(other, own->name);
        if (!theirs || strcmp(theirs, own->value) != 0)
            add_fact(facts, group, own->name, own->value);
    }
    if (other->n_tables > 0 && strcmp(group, "server") == 0)
        add_facts(facts, TABLES_GROUP, server->tables, server->n_tables);
}

// Collects the facts of the run in `header`, for comparison with the run in `other`. The caller
// frees the result's `items`.
static struct facts gather_facts(const Pb__Header *header, const Pb__Header *other,
                                 struct arena *arena)
{
    struct facts facts = {.header = header, .arena = arena};
    add_run_facts(&facts, header);
    const Pb__Catalog *catalog = header->workload->catalog;
    add_script_facts(&facts, header->workload, catalog->types);
    for (size_t i = 0; i < header->n_groups; i++)
        add_script_facts(&facts, header->groups[i]->workload,
                         catalog->types + catalog->groups[i]->first_type);
    for (size_t i = 0; server_at(header, i); i++) {
        const char *group = group_of_server(header, i, arena);
        add_server_facts(&facts, server_at(header, i), group);
        const Pb__ServerInfo *counterpart = server_of_group(other, group, arena);
        if (counterpart)
            add_facts_against(&facts, group, server_at(header, i), counterpart);
    }
    if (header->dataset != NULL)
        add_data_facts(&facts, header->dataset);
    for (size_t i = 0; i < header->n_groups; i++)
        if (header->groups[i]->dataset)
            add_data_facts(&facts, header->groups[i]->dataset);
    return facts;
}

static const char *value_in(const struct facts *facts, const struct fact *like,
                            const Pb__Header *other)
{
    const struct fact *fact = find_fact(facts, like->group, like->name);
    if (fact != NULL)
        return fact->value;
    const Pb__ServerInfo *server = server_of_group(facts->header, like->group, facts->arena);
    const Pb__ServerInfo *counterpart = server_of_group(other, like->group, facts->arena);
    if (!server)
        return "(none)";
    const char *value = default_of(server, like->name);
    if (value)
        return arena_printable(facts->arena, value);
    bool is_unknown =
        server->n_other_settings > 0 && counterpart && default_of(counterpart, like->name);
    return is_unknown ? UNKNOWN_SETTING : "(default)";
}

size_t differences_list(const Pb__Header *run_a, const Pb__Header *run_b,
                        struct setting_difference **list, struct arena *arena)
{
    struct facts facts[SIDES] = {gather_facts(run_a, run_b, arena),
                                 gather_facts(run_b, run_a, arena)};
    *list = arena_new(arena, facts[SIDE_A].count + facts[SIDE_B].count, sizeof **list);
    size_t count = 0;
    for (int side = 0; side < SIDES; side++) {
        for (size_t i = 0; i < facts[side].count; i++) {
            const struct fact *fact = &facts[side].items[i];
            const char *a = value_in(&facts[SIDE_A], fact, run_b);
            const char *b = value_in(&facts[SIDE_B], fact, run_a);
            const struct fact *of_a = find_fact(&facts[SIDE_A], fact->group, fact->name);
            bool seen = side == SIDE_B && of_a != NULL && !of_a->ordinary;
            if (seen || fact->ordinary || strcmp(a, b) == 0)
                continue;
            // Insert the difference after the last one of the same group, or else at the end.
            size_t place = count;
            while (place > 0 && strcmp((*list)[place - 1].group, fact->group) != 0)
                place--;
            place = place > 0 ? place : count;
            memmove(*list + place + 1, *list + place, (count++ - place) * sizeof **list);
            (*list)[place] = (struct setting_difference){fact->group, fact->name, {a, b}};
        }
    }
    free(facts[SIDE_A].items);
    free(facts[SIDE_B].items);
    return count;
}

void differences_add_items(struct document *document, const struct setting_difference *list,
                           size_t count, const char *label_a, const char *label_b)
{
    struct text only_in[SIDES] = {0};
    for (const struct setting_difference *item = list; item < list + count; item++) {
        int side = strcmp(item->values[SIDE_A], UNKNOWN_SETTING) == 0 ? SIDE_B : SIDE_A;
        if (strcmp(item->values[!side], UNKNOWN_SETTING) == 0)
            text_add(&only_in[side], "%s%s=%s", only_in[side].length > 0 ? ", " : "", item->name,
                     item->values[side]);
        else
            document_item(document, "%s, %s: %s in %s, %s in %s", item->group, item->name,
                          item->values[SIDE_A], label_a, item->values[SIDE_B], label_b);
    }
    for (int side = 0; side < SIDES; side++) {
        if (only_in[side].length > 0)
            document_item(document, "settings that only the server of %s has: %s",
                          side == SIDE_A ? label_a : label_b, only_in[side].bytes);
        free(only_in[side].bytes);
    }
}

static bool is_drift(const char *name)
{
    for (size_t i = 0; i < ARRAY_LENGTH(drifting_facts); i++)
        if (strcmp(name, drifting_facts[i]) == 0)
            return true;
    return false;
}

const char *differences_benchmark_key(const Pb__Header *header, struct arena *arena)
{
    struct arena scratch = {0};
    struct facts facts = gather_facts(header, &(Pb__Header){0}, &scratch);
    struct text key = {0};
    for (const struct fact *fact = facts.items; fact && fact < facts.items + facts.count; fact++)
        if ((strcmp(fact->group, "setting") == 0 && !is_drift(fact->name) &&
             strcmp(fact->name, VERSION_FACT) != 0) ||
            strcmp(fact->group, "script") == 0 || strcmp(fact->name, "address") == 0)
            text_add(&key, "%s=%s\n", fact->name, fact->value);
    const char *kept = arena_text(arena, key.bytes);
    free(key.bytes);
    free(facts.items);
    arena_clear(&scratch);
    return kept;
}

bool difference_is_drift(const struct setting_difference *difference)
{
    return is_drift(difference->name);
}

const struct setting_difference *
differences_beyond_drift(const Pb__Header *run_a, const Pb__Header *run_b, struct arena *arena)
{
    struct setting_difference *list;
    size_t count = differences_list(run_a, run_b, &list, arena);
    const struct setting_difference *version = NULL;
    for (size_t i = 0; i < count; i++) {
        if (strcmp(list[i].name, VERSION_FACT) == 0)
            version = &list[i];
        else if (!difference_is_drift(&list[i]))
            return &list[i];
    }
    return version;
}
