#include "controller/trend/past_result.h"

#include "common/base/clock.h"
#include "common/base/message.h"
#include "common/measure/catalog.h"
#include "controller/journal/journal.h"
#include "controller/journal/result_values.h"
#include "controller/workloads/groups.h"
#include "controller/workloads/script/rules.h"
#include "controller/workloads/tpcc/rules.h"

#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <time.h>

// The clocks of two machines may differ by this much, so a result may be dated this far in the
// future.
#define CLOCK_TOLERANCE_NS (600 * NS_PER_S)

// Returns when the named file in the folder was last written, or 0 if there is no such file.
static int64_t written_unix_ns(const char *folder, const char *name)
{
    char *path = text_format("%s/%s", folder, name);
    struct stat status;
    bool found = stat(path, &status) == 0 && S_ISREG(status.st_mode);
    free(path);
    return found ? 1 + (int64_t)status.st_mtime * NS_PER_S : 0;
}

static bool read_start(const char *text, int64_t *unix_ns)
{
    struct tm time = {0};
    const char *rest = strptime(text, "%Y-%m-%dT%H:%M:%S", &time);
    if (!rest || time.tm_year < 70 || time.tm_year > 300)
        return false;
    double fraction = rest[0] == '.' ? fmin(strtod(rest, NULL), 1) : 0;
    *unix_ns = timegm(&time) * NS_PER_S + llround(fraction * 1e6) * NS_PER_US;
    return true;
}

static Pb__Header *read_header(const char *folder, struct error *error)
{
    struct journal_reader *reader = journal_open(folder, error);
    const Pb__Record *record = reader ? journal_next(reader) : NULL;
    Pb__Header *header = record ? message_clone(&record->header->base) : NULL;
    if (reader && !record)
        error_set(error, "%s",
                  journal_damage(reader) ? journal_damage(reader) : "the journal is empty");
    journal_reader_free(reader);
    return header;
}

static const char *first_unsoundness(const json_t *verdict)
{
    const json_t *findings = json_object_get(verdict, "findings");
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        if (strcmp(text_at(finding, "judges"), "sound") == 0 &&
            strcmp(text_at(finding, "status"), "fail") == 0)
            return text_at(finding, "detail");
    }
    return "its verdict says so";
}

static Pb__Catalog *read_catalog(json_t *transactions, struct arena *arena)
{
    Pb__Catalog *catalog = message_new(arena, &pb__catalog__descriptor);
    catalog->types = arena_new(arena, MAX_TRANSACTION_TYPES, sizeof(Pb__TransactionType *));
    for (void *at = json_object_iter(transactions); at && catalog->n_types < MAX_TRANSACTION_TYPES;
         at = json_object_iter_next(transactions, at)) {
        Pb__TransactionType *type = catalog->types[catalog->n_types++] =
            message_new(arena, &pb__transaction_type__descriptor);
        type->key = type->title = (char *)arena_printable(arena, json_object_iter_key(at));
        type->n_commands = json_array_size(json_object_get(json_object_iter_value(at), "commands"));
    }
    return catalog;
}

static void read_groups_and_events(struct past_result *result, const json_t *root,
                                   struct arena *arena)
{
    const json_t *groups = json_object_get(root, "groups"),
                 *events = json_object_get(root, "events");
    Pb__Catalog *catalog = result->catalog;
    catalog->groups = arena_new(arena, MAX_GROUPS, sizeof(Pb__TypeGroup *));
    for (size_t first = 0; catalog->n_groups < MIN(json_array_size(groups), MAX_GROUPS);) {
        const json_t *listed = json_array_get(groups, catalog->n_groups);
        Pb__TypeGroup *group = catalog->groups[catalog->n_groups++] =
            message_new(arena, &pb__type_group__descriptor);
        group->key = (char *)arena_printable(arena, text_at(listed, "name"));
        group->first_type = (uint32_t)first;
        group->type_count = (uint32_t)MIN(json_array_size(json_object_get(listed, "transactions")),
                                          catalog->n_types - first);
        first += group->type_count;
    }
    result->event_count = MIN(json_array_size(events), MAX_EVENTS);
    result->events = arena_new(arena, result->event_count + 1, sizeof(Pb__Event *));
    for (size_t i = 0; i < result->event_count; i++) {
        result->events[i] = message_new(arena, &pb__event__descriptor);
        result->events[i]->name =
            (char *)arena_printable(arena, text_at(json_array_get(events, i), "name"));
    }
}

static const json_t *find_owner(const json_t *root, struct figure figure,
                                const struct past_result *result)
{
    const Pb__Catalog *catalog = result->catalog;
    for (size_t i = 0; i < result->event_count; i++)
        if (figure.event == result->events[i]->name)
            root = json_array_get(json_object_get(root, "events"), i);
    if (figure.event && figure.row->form != KEY_OF_EVENT)
        root = json_object_get(root, event_phase_names[figure.phase]);
    if (figure.type < catalog->n_types)
        return json_object_get(json_object_get(root, "transactions"),
                               catalog->types[figure.type]->key);
    if (catalog_scope_is_named(catalog, figure.type))
        return json_array_get(json_object_get(root, "groups"),
                              figure.type - catalog_scope_of_group(catalog, 0));
    return figure.event || figure.row->period_s > 0 ? root : json_object_get(root, ALL_TYPES_KEY);
}

// Finds where result.json, whose content is `root`, stores the figure. Returns the JSON object that
// holds it, and writes its key in that object to `name`.
static const json_t *find_figure(const json_t *root, struct figure figure,
                                 const struct past_result *result, char name[static 32])
{
    const json_t *owner = find_owner(root, figure, result);
    if (figure.row->form == KEY_OF_EVENT) {
        snprintf(name, 32, "%s_s", figure.row->key);
        return owner;
    }
    if (figure.row->unit != IN_MICROSECONDS) {
        text_copy(name, 32, figure.row == &failed_share_row ? "failed_percent" : figure.row->key);
        return owner;
    }
    if (figure.row == &command_row)
        owner = json_array_get(json_object_get(owner, "commands"), figure.index);
    snprintf(name, 32, "%s_us",
             figure.row == &part_row ? latency_parts[figure.index].key : "latency");
    owner = json_object_get(owner, name);
    snprintf(name, 32, "p%g", figure.statistic);
    return owner;
}

struct figure_list past_result_list_figures(const struct past_result *result, struct arena *arena)
{
    return figure_list_make((struct figure_choice){result->catalog, result->workload->throughput,
                                                   .events = result->events,
                                                   .event_count = result->event_count},
                            arena);
}

static json_t *read_listed_figures(const json_t *root, const struct past_result *result)
{
    json_t *figures = json_object();
    struct arena scratch = {0};
    struct figure_list list = past_result_list_figures(result, &scratch);
    for (size_t i = 0; i < list.count; i++) {
        char name[32];
        const json_t *owner = find_figure(root, list.items[i].figure, result, name);
        double number = json_number_value(json_object_get(owner, name));
        if (list.items[i].figure.row->form == KEY_OF_EVENT)
            number *= US_PER_S;
        if (number > 0 && number < 1e15)
            put_figure(
                figures, list.items[i].key,
                (struct figure_value){number, json_lists_bound(owner, name) ? INFINITY : number},
                false);
    }
    arena_clear(&scratch);
    return figures;
}

// Reads stalls or outages. Those in the warm-up are ignored, but those in the drain count, because
// they delay measured transactions.
static void read_gaps(struct troubles *troubles, const json_t *root, const char *key)
{
    const json_t *window = json_object_get(root, "window"), *gaps = json_object_get(root, key);
    double from_s = json_number_value(json_is_object(window) ? json_object_get(window, "from_s")
                                                             : json_object_get(root, "warmup_s"));
    double to_s =
        json_is_object(window) ? json_number_value(json_object_get(window, "to_s")) : INFINITY;
    for (size_t i = 0; i < json_array_size(gaps); i++) {
        double start_s = json_number_value(json_object_get(json_array_get(gaps, i), "start_s"));
        double length_s = json_number_value(json_object_get(json_array_get(gaps, i), "length_s"));
        if (start_s + length_s > from_s && start_s < to_s)
            troubles_add_gap(troubles, length_s, strcmp(key, "outages") == 0);
    }
}

static struct troubles read_troubles(const json_t *root)
{
    const json_t *all = json_object_get(root, ALL_TYPES_KEY);
    double failed = json_number_value(json_object_get(all, "failed"));
    double completed = json_number_value(json_object_get(all, "committed")) +
                       json_number_value(json_object_get(all, "rolled_back"));
    struct troubles troubles = {.runs = 1,
                                .failed_percent = 100 * failed / fmax(1, failed + completed)};
    const json_t *findings = json_object_get(json_object_get(root, "verdict"), "findings");
    for (size_t i = 0; i < json_array_size(findings); i++)
        troubles.behind_runs |=
            strcmp(text_at(json_array_get(findings, i), "rule"), "kept_up") == 0 &&
            strcmp(text_at(json_array_get(findings, i), "status"), "warn") == 0;
    read_gaps(&troubles, root, "stalls");
    read_gaps(&troubles, root, "outages");
    return troubles;
}

// Reads the figures and the verdict from result.json, whose content is `root`. Returns why the
// result must be skipped, or NULL if it can be used.
static const char *read_figures(struct past_result *result, const json_t *root, struct arena *arena)
{
    json_int_t format = json_integer_value(json_object_get(root, "format"));
    if (format > RESULT_FORMAT)
        return arena_format(
            arena, "a later format: result.json has format %lld; use a newer orderstorm", format);
    if (json_is_false(json_object_get(root, "complete")))
        return "unfinished: the run ended early";
    bool is_tpcc = json_is_number(json_object_get(root, tpcc_workload_rules.throughput->key));
    const json_t *first_group = json_array_get(json_object_get(root, "groups"), 0);
    bool has_disclaimer = json_is_string(json_object_get(root, "disclaimer"));
    result->workload = is_tpcc ? &tpcc_workload_rules : &script_workload_rules;
    if (first_group)
        result->workload = has_disclaimer ? &groups_with_disclaimer_rules : &groups_workload_rules;
    const json_t *verdict = json_object_get(root, "verdict");
    const json_t *sound = json_object_get(verdict, "sound");
    const json_t *rate =
        json_object_get(first_group ? first_group : root, result->workload->throughput->key);
    double measured_s = json_number_value(json_object_get(root, "measured_s"));
    result->rate = json_number_value(rate);
    if (!read_start(text_at(root, "started_at"), &result->started_unix_ns) || format < 1 ||
        !json_is_boolean(sound) || !json_is_number(rate) || result->rate < 0 ||
        result->rate > 1e15 || measured_s <= 0)
        return "damaged: result.json lacks a start, a throughput or a verdict; `orderstorm report` "
               "rewrites it";
    if (json_is_false(sound))
        result->unsoundness = arena_printable(arena, first_unsoundness(verdict));
    else if (result->rate == 0)
        result->unsoundness = "its throughput is zero";
    result->rate_resolution = row_throughput(result->workload->throughput, 1, measured_s);
    result->length_s = json_number_value(json_object_get(root, "warmup_s")) + measured_s;
    result->simulated = json_is_true(json_object_get(root, "simulated"));
    result->is_window = json_is_object(json_object_get(root, "window"));
    result->catalog = read_catalog(json_object_get(root, "transactions"), arena);
    read_groups_and_events(result, root, arena);
    result->figures = read_listed_figures(root, result);
    result->troubles = read_troubles(root);
    result->tags = json_object();
    json_t *tags = json_object_get(root, "tags");
    for (void *at = json_object_iter(tags); at; at = json_object_iter_next(tags, at))
        put_text(result->tags, arena_printable(arena, json_object_iter_key(at)),
                 text_at(tags, json_object_iter_key(at)));
    result->command = arena_printable(arena, text_at(root, "command"));
    const char *slash = strrchr(result->name, '/');
    if (slash && fnmatch("/run-+([0-9])", slash, FNM_EXTMATCH) == 0)
        result->series = arena_format(arena, "%.*s", (int)(slash - result->name), result->name);
    return NULL;
}

void past_result_read(struct past_result *result, const char *folder, struct arena *arena)
{
    int64_t journal_ns = written_unix_ns(folder, JOURNAL_FILE);
    int64_t json_ns = written_unix_ns(folder, "result.json");
    struct error error;
    result->header = journal_ns ? read_header(folder, &error) : NULL;
    result->started_unix_ns = journal_ns ? journal_ns : json_ns;
    if (result->header)
        result->started_unix_ns = result->header->started_at_unix_ns / NS_PER_US * NS_PER_US;
    json_error_t flaw;
    json_t *root =
        json_ns ? json_load_file(arena_format(arena, "%s/result.json", folder), 0, &flaw) : NULL;
    read_start(text_at(root, "started_at"), &result->started_unix_ns);
    const char *reason;
    if (journal_ns && !result->header)
        reason = arena_format(arena, "unreadable: %s", error.message);
    else if (!json_ns)
        reason = "unfinished: it has no result.json; unless it is still running, `orderstorm "
                 "report` writes one";
    else if (!root)
        reason = arena_format(arena, "damaged: result.json: %s; `orderstorm report` rewrites it",
                              flaw.text);
    else
        reason = read_figures(result, root, arena);
    // Skip a result dated in the future. It would always be the newest, so no real run would ever
    // be judged.
    result->is_redundant = result->started_unix_ns > clock_unix_ns() + CLOCK_TOLERANCE_NS;
    if (result->is_redundant)
        reason = arena_format(
            arena, "dated in the future, %s; check the clock of the machine that made it",
            text_date(result->started_unix_ns / NS_PER_S).text);
    result->skipped_because = reason ? arena_printable(arena, reason) : NULL;
    json_decref(root);
}

bool past_result_is_in(const char *folder)
{
    return written_unix_ns(folder, JOURNAL_FILE) || written_unix_ns(folder, "result.json");
}

void past_result_fini(struct past_result *result)
{
    json_decref(result->tags);
    json_decref(result->figures);
    message_free(result->header);
}
