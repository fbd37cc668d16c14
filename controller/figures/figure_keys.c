// Builds the names of figures, such as new_order.p99, and parses the names that users type.
#include "controller/figures/figure_table.h"

#include "common/base/parse.h"
#include "common/measure/catalog.h"
#include "controller/figures/events.h"
#include "controller/figures/hosts.h"

#include <stdlib.h>
#include <string.h>

static const struct figure_row *const common_rows[] = {
    &tps_row,      &failed_row,      &failed_share_row,
    &retries_row,  &replica_lag_row, &longest_outage_row,
    &host_cpu_row, &host_iowait_row, NULL};

static const char *statistic_name(double statistic, struct arena *arena)
{
    if (statistic == STATISTIC_MEAN || statistic == 100)
        return statistic == 100 ? "max" : "mean";
    return arena_format(arena, "p%g", statistic);
}

static const char *figure_name(struct figure figure, const Pb__Catalog *catalog, bool is_key,
                               struct arena *arena)
{
    const char *own = is_key ? figure.row->key : figure.row->title;
    const char *type = (is_key ? catalog_type_key : catalog_type_title)(catalog, figure.type);
    const char *statistic = statistic_name(figure.statistic, arena);
    char joint = is_key ? '.' : ' ';
    if (figure.event && figure.row->form != KEY_OF_EVENT) {
        const char *event = figure.event;
        figure.event = NULL;
        const char *inner = figure_name(figure, catalog, is_key, arena),
                   *phase = event_phase_names[figure.phase];
        return is_key ? arena_format(arena, "%s.%s.%s", event, phase, inner)
                      : arena_format(arena, "%s %s %s", inner, phase, event);
    }
    switch (figure.row->form) {
    case KEY_OF_EVENT:
        return arena_format(arena, "%s%c%s", figure.event, joint, own);
    case KEY_OF_TYPE:
        return catalog_scope_is_named(catalog, figure.type)
                   ? arena_format(arena, "%s%c%s", type, joint, own)
                   : own;
    case KEY_LATENCY:
        return arena_format(arena, "%s%c%s", type, joint, statistic);
    case KEY_PART:
        own = is_key ? latency_parts[figure.index].key : latency_parts[figure.index].title;
        return arena_format(arena, "%s%c%s%c%s", type, joint, own, joint, statistic);
    case KEY_COMMAND:
        return arena_format(arena, "%s%c%s%c%zu%c%s", type, joint, own, joint, figure.index + 1,
                            joint, statistic);
    case KEY_STATISTIC:
        return arena_format(arena, "%s%c%s", own, joint, statistic);
    default:
        return own;
    }
}

const char *figure_key(struct figure figure, const Pb__Catalog *catalog, struct arena *arena)
{
    return figure_name(figure, catalog, true, arena);
}

const char *figure_title(struct figure figure, const Pb__Catalog *catalog, struct arena *arena)
{
    return figure_name(figure, catalog, false, arena);
}

static bool refuse_name(const struct suggestion *suggestion, const char *known, struct error *error)
{
    if (suggestion->best)
        return error_set(error, "'%s' is unknown; did you mean '%s'?", suggestion->typed,
                         suggestion->best);
    return error_set(error, "'%s' is unknown; use %s", suggestion->typed, known);
}

static bool is_meant(struct suggestion *suggestion, const char *candidate)
{
    suggestion_offer(suggestion, candidate);
    return strcmp(suggestion->typed, candidate) == 0;
}

// Looks in `rows` for the row whose key is `suggestion->typed` and whose form is `form` or
// `other_form`, and puts it in `figure`.
static bool find_row(struct suggestion *suggestion, const struct figure_row *const *rows,
                     enum key_form form, enum key_form other_form, struct figure *figure)
{
    for (; rows && *rows; rows++) {
        figure->row = *rows;
        if (((*rows)->form == form || (*rows)->form == other_form) &&
            is_meant(suggestion, (*rows)->key))
            return true;
    }
    return false;
}

static bool find_statistic(struct suggestion *suggestion, struct figure *figure)
{
    for (size_t i = 0; i < NAMED_STATISTICS; i++) {
        figure->statistic = named_statistics[i].percent;
        if (strcmp(suggestion->typed, named_statistics[i].key) == 0)
            return true;
    }
    suggestion_offer(suggestion, "mean");
    suggestion_offer(suggestion, "max");
    return suggestion->typed[0] == 'p' &&
           parse_number(suggestion->typed + 1, &figure->statistic, &(struct error){0}) &&
           figure->statistic > 0 && figure->statistic <= 100;
}

// Parses the last part of a figure's key, such as "p99" or "mean". `name` is NULL if the user left
// that part out, which is an error.
static bool parse_statistic(const char *name, struct figure *figure, struct error *error)
{
    static const char known[] = "mean, max, or a percentile such as p90 or p99.9";
    struct suggestion suggestion = {.typed = name};
    if (!name)
        return error_set(error, "add a dot and %s", known);
    return find_statistic(&suggestion, figure) || refuse_name(&suggestion, known, error);
}

static bool parse_command(char *rest, const Pb__Catalog *catalog, struct figure *figure,
                          struct error *error)
{
    if (figure->type >= catalog->n_types || catalog->types[figure->type]->n_commands == 0)
        return error_set(error, "only a script with SQL commands has such figures; put that "
                                "script's name before '.command'");
    const Pb__TransactionType *type = catalog->types[figure->type];
    size_t timed = catalog_timed_commands(catalog, figure->type);
    uint64_t number = 0;
    if (!rest || !parse_count(strsep(&rest, "."), &number, error) || number < 1 || number > timed)
        return error_set(error,
                         "%s has %zu timed SQL command%s, counted from 1; give one's number, as in "
                         "'%s.command.%zu.p99'",
                         type->key, timed, text_plural(timed), type->key, timed);
    figure->row = &command_row;
    figure->index = number - 1;
    return parse_statistic(rest, figure, error);
}

// Parses `rest`, the part of a figure's key after the transaction type: "p99" in "new_order.p99".
static bool parse_of_type(char *rest, const Pb__Catalog *catalog, struct figure *figure,
                          struct error *error)
{
    struct suggestion suggestion = {.typed = rest};
    if (find_row(&suggestion, common_rows, KEY_OF_TYPE, KEY_OF_TYPE, figure))
        return true;
    figure->row = &latency_row;
    if (find_statistic(&suggestion, figure))
        return true;
    if (strchr(rest, '.') && !(rest[0] == 'p' && strspn(rest + 1, "0123456789") > 0))
        suggestion = (struct suggestion){.typed = strsep(&rest, ".")};
    else
        rest = NULL;
    if (is_meant(&suggestion, command_row.key))
        return parse_command(rest, catalog, figure, error);
    figure->row = &part_row;
    for (figure->index = 0; figure->index < LATENCY_PARTS; figure->index++)
        if (latency_parts[figure->index].histogram_offset &&
            is_meant(&suggestion, latency_parts[figure->index].key))
            return parse_statistic(rest, figure, error);
    return refuse_name(&suggestion,
                       "mean, max, a percentile such as p90 or p99.9, tps, failed, retries, or a "
                       "part of the latency such as database.p99",
                       error);
}

size_t figure_type_key_length(const char *text, const Pb__Catalog *catalog)
{
    size_t longest = 0;
    for (size_t type = 0; type < catalog->n_types; type++) {
        size_t length = strlen(catalog->types[type]->key);
        if (length > longest && strncmp(text, catalog->types[type]->key, length) == 0 &&
            text[length] == '.')
            longest = length;
    }
    return longest;
}

static bool parse_owned(const char *owner, char *rest, const Pb__Catalog *catalog,
                        struct figure *figure, struct error *error)
{
    struct suggestion suggestion = {.typed = owner};
    for (figure->type = 0; figure->type < catalog->n_types; figure->type++)
        if (is_meant(&suggestion, catalog->types[figure->type]->key))
            return parse_of_type(rest, catalog, figure, error);
    for (size_t group = 0; group < catalog->n_groups; group++) {
        figure->type = catalog_scope_of_group(catalog, group);
        if (is_meant(&suggestion, catalog->groups[group]->key))
            return parse_of_type(rest, catalog, figure, error);
    }
    figure->type = catalog->n_types;
    if (strcmp(owner, ALL_TYPES_KEY) == 0)
        return parse_of_type(rest, catalog, figure, error);
    if (find_row(&suggestion, common_rows, KEY_STATISTIC, KEY_STATISTIC, figure))
        return parse_statistic(rest, figure, error);
    struct text known = {0};
    for (size_t group = 0; group < catalog->n_groups; group++)
        text_add(&known, "%s, ", catalog->groups[group]->key);
    for (size_t type = 0; type < catalog->n_types; type++)
        text_add(&known, "%s%s", type ? ", " : "", catalog->types[type]->key);
    text_add(&known, " or " ALL_TYPES_KEY);
    refuse_name(&suggestion, known.bytes, error);
    free(known.bytes);
    return false;
}

static bool parse_of_run(char *key, struct figure_scope scope, struct figure *figure,
                         struct error *error)
{
    *figure = (struct figure){.type = ALL_TYPES};
    size_t owner_length = figure_type_key_length(key, scope.catalog);
    struct suggestion suggestion = {.typed = key};
    if (find_row(&suggestion, scope.own_rows, KEY_ALONE, KEY_ALONE, figure) ||
        find_row(&suggestion, common_rows, KEY_ALONE, KEY_OF_TYPE, figure))
        return owner_length == 0 ||
               error_set(error,
                         "that could be the run's own figure, or a latency of the script '%.*s'; "
                         "rename the script",
                         (int)owner_length, key);
    char *dot = strchr(key + owner_length, '.');
    if (dot && (owner_length > 0 || strncmp(key, "outage", strlen("outage")) != 0)) {
        *dot = '\0';
        return parse_owned(key, dot + 1, scope.catalog, figure, error);
    }
    if (strcmp(key, replica_lag_row.key) == 0)
        return error_set(error, "add max or a percentile, as in '%s.p99<1s'", key);
    struct text known = {0};
    for (const struct figure_row *const *row = scope.own_rows; row && *row; row++)
        text_add(&known, "%s, ", (*row)->key);
    text_add(&known, "tps, failed, outage.max, or a transaction's figure such as %.100s.p99",
             scope.catalog->types[0]->key);
    refuse_name(&suggestion, known.bytes, error);
    free(known.bytes);
    return false;
}

// Parses `rest`, the part of a figure's key after the event's name: "during.tps" in
// "backup.during.tps".
static bool parse_of_event(char *rest, struct figure_scope scope, struct figure *figure,
                           struct error *error)
{
    static const struct figure_row *const rows[] = {&event_length_row, &event_recovery_range_row,
                                                    NULL};
    struct suggestion suggestion = {.typed = strsep(&rest, ".")};
    if (!rest && find_row(&suggestion, rows, KEY_OF_EVENT, KEY_OF_EVENT, figure))
        return true;
    for (enum event_phase phase = 0; rest && phase < EVENT_PHASES; phase++) {
        if (!is_meant(&suggestion, event_phase_names[phase]))
            continue;
        if (!parse_of_run(rest, scope, figure, error))
            return false;
        figure->phase = phase;
        return figure->row == &latency_row || figure->row == &tps_row ||
               figure->row == &failed_row || figure->row == &failed_share_row ||
               error_set(error, "an event's phases have only tps, failed and latencies such as "
                                "all.p99; require that figure of the whole run");
    }
    return refuse_name(
        &suggestion,
        "length, recovery, or before, during or after and a figure, as in during.all.p99", error);
}

bool figure_parse(char *key, struct figure_scope scope, struct figure *figure, struct error *error)
{
    for (size_t i = 0; i < scope.event_count; i++) {
        const char *name = scope.events[i]->name;
        if (strncmp(key, name, strlen(name)) != 0 || key[strlen(name)] != '.')
            continue;
        *figure = (struct figure){.type = ALL_TYPES};
        bool is_parsed = parse_of_event(key + strlen(name) + 1, scope, figure, error);
        figure->event = name;
        return is_parsed;
    }
    return parse_of_run(key, scope, figure, error);
}
