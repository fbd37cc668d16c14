#include "controller/trend/history.h"

#include "common/base/clock.h"
#include "common/base/message.h"
#include "common/measure/catalog.h"
#include "controller/compare/figure_list.h"
#include "controller/journal/journal.h"
#include "controller/journal/result_values.h"
#include "controller/workloads/script/rules.h"
#include "controller/workloads/tpcc/rules.h"

#include <errno.h>
#include <fnmatch.h>
#include <fts.h>
#include <math.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

static const char *printable(struct arena *arena, const char *text)
{
    return text_make_printable(arena_text(arena, text), false);
}

// "" unless it is text.
static const char *text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

// When the file was written; 0 if there is none.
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
        type->key = type->title = (char *)printable(arena, json_object_iter_key(at));
        type->n_commands = json_array_size(json_object_get(json_object_iter_value(at), "commands"));
    }
    return catalog;
}

// Where result.json has a listed figure: under the key `name` of the object that is returned.
static const json_t *find_figure(const json_t *root, struct figure figure,
                                 const Pb__Catalog *catalog, char name[static 32])
{
    const json_t *owner = figure.type < catalog->n_types
                              ? json_object_get(json_object_get(root, "transactions"),
                                                catalog->types[figure.type]->key)
                              : json_object_get(root, ALL_TYPES_KEY);
    if (figure.row->unit != IN_MICROSECONDS) {
        text_copy(name, 32, figure.row == &failed_share_row ? "failed_percent" : figure.row->key);
        return figure.row->period_s > 0 && figure.type >= catalog->n_types ? root : owner;
    }
    if (figure.row == &command_row)
        owner = json_array_get(json_object_get(owner, "commands"), figure.index);
    snprintf(name, 32, "%s_us",
             figure.row == &part_row ? latency_parts[figure.index].key : "latency");
    owner = json_object_get(owner, name);
    snprintf(name, 32, "p%g", figure.statistic);
    return owner;
}

static json_t *read_listed_figures(const json_t *root, const struct past_result *result)
{
    json_t *figures = json_object();
    struct arena scratch = {0};
    struct figure_list list =
        figure_list_make(result->catalog, result->workload->throughput, false, 0, &scratch);
    for (size_t i = 0; i < list.count; i++) {
        char name[32];
        const json_t *owner = find_figure(root, list.items[i].figure, result->catalog, name);
        double number = json_number_value(json_object_get(owner, name));
        if (number > 0 && number < 1e15)
            put_figure(
                figures, list.items[i].key,
                (struct figure_value){number, json_lists_bound(owner, name) ? INFINITY : number},
                false);
    }
    arena_clear(&scratch);
    return figures;
}

// Returns why the result must be skipped, or NULL.
static const char *read_figures(struct past_result *result, const json_t *root, struct arena *arena)
{
    json_int_t format = json_integer_value(json_object_get(root, "format"));
    if (format > RESULT_FORMAT)
        return arena_format(
            arena, "a later format: result.json has format %lld; use a newer orderstorm", format);
    if (json_is_false(json_object_get(root, "complete")))
        return "unfinished: the run ended early";
    bool is_tpcc = json_is_number(json_object_get(root, tpcc_workload_rules.throughput->key));
    result->workload = is_tpcc ? &tpcc_workload_rules : &script_workload_rules;
    const json_t *verdict = json_object_get(root, "verdict");
    const json_t *sound = json_object_get(verdict, "sound");
    const json_t *rate = json_object_get(root, result->workload->throughput->key);
    double measured_s = json_number_value(json_object_get(root, "measured_s"));
    result->rate = json_number_value(rate);
    if (!read_start(text_at(root, "started_at"), &result->started_unix_ns) || format < 1 ||
        !json_is_boolean(sound) || !json_is_number(rate) || result->rate < 0 ||
        result->rate > 1e15 || measured_s <= 0)
        return "damaged: result.json lacks a start, a throughput or a verdict; `orderstorm report` "
               "writes it anew";
    if (json_is_false(sound))
        result->unsoundness = printable(arena, first_unsoundness(verdict));
    else if (result->rate == 0)
        result->unsoundness = "its throughput is zero";
    result->rate_resolution = row_throughput(result->workload->throughput, 1, measured_s);
    result->length_s = json_number_value(json_object_get(root, "warmup_s")) + measured_s;
    result->simulated = json_is_true(json_object_get(root, "simulated"));
    result->is_window = json_is_object(json_object_get(root, "window"));
    result->catalog = read_catalog(json_object_get(root, "transactions"), arena);
    result->figures = read_listed_figures(root, result);
    result->tags = json_object();
    json_t *tags = json_object_get(root, "tags");
    for (void *at = json_object_iter(tags); at; at = json_object_iter_next(tags, at))
        put_text(result->tags, printable(arena, json_object_iter_key(at)),
                 text_at(tags, json_object_iter_key(at)));
    result->command = printable(arena, text_at(root, "command"));
    const char *slash = strrchr(result->name, '/');
    if (slash && fnmatch("/run-+([0-9])", slash, FNM_EXTMATCH) == 0)
        result->series = arena_format(arena, "%.*s", (int)(slash - result->name), result->name);
    return NULL;
}

static void read_result(struct past_result *result, const char *folder, struct arena *arena)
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
        reason = arena_format(arena, "damaged: result.json: %s; `orderstorm report` writes it anew",
                              flaw.text);
    else
        reason = read_figures(result, root, arena);
    result->skipped_because = reason ? printable(arena, reason) : NULL;
    json_decref(root);
}

static struct past_result *add_result(struct history *history, const FTSENT *entry, size_t root)
{
    if ((history->count & (history->count + 1)) == 0)
        history->results =
            memory_resize(history->results, 2 * history->count + 1, sizeof *history->results);
    const char *below = entry->fts_path + root;
    below += strspn(below, "/");
    struct past_result *result = &history->results[history->count++];
    *result = (struct past_result){.name = printable(&history->arena, below[0] ? below : ".")};
    return result;
}

static int by_folder_name(const FTSENT **a, const FTSENT **b)
{
    return strverscmp((*a)->fts_name, (*b)->fts_name);
}

static int by_identity(const void *a, const void *b)
{
    return memcmp(a, b, 2 * sizeof(uint64_t));
}

// Links may lead to a folder by many ways, and round in circles.
static bool is_first_visit(void **seen, const FTSENT *entry, struct arena *arena)
{
    uint64_t *identity = arena_new(arena, 2, sizeof *identity);
    identity[0] = entry->fts_statp->st_dev;
    identity[1] = entry->fts_statp->st_ino;
    void *const *node = tsearch(identity, seen, by_identity);
    return node && *node == identity;
}

static void keep_identity(void *identity)
{
    (void)identity;
}

static void visit_folder(struct history *history, FTS *walk, FTSENT *entry, size_t root)
{
    const char *folder = entry->fts_path;
    if (entry->fts_pathlen > root + 1 &&
        (written_unix_ns(folder, "search.json") || written_unix_ns(folder, "study.json"))) {
        struct past_result *result = add_result(history, entry, root);
        result->skipped_because = "a search or a study, whose runs differ on purpose";
        result->is_redundant = true;
        fts_set(walk, entry, FTS_SKIP);
    } else if (written_unix_ns(folder, JOURNAL_FILE) || written_unix_ns(folder, "result.json")) {
        read_result(add_result(history, entry, root), folder, &history->arena);
    }
}

// Links are followed last, so that a result keeps its own name beside a link such as `latest`.
static void walk_folders(struct history *history, const char *path)
{
    size_t root = strlen(path);
    while (root > 0 && path[root - 1] == '/')
        root--;
    json_t *tops = json_array();
    json_array_append_new(
        tops, json_string_nocheck(arena_format(&history->arena, "%.*s/", (int)root, path)));
    void *seen = NULL;
    for (size_t i = 0; i < json_array_size(tops); i++) {
        char *top = arena_text(&history->arena, json_string_value(json_array_get(tops, i)));
        FTS *walk = fts_open((char *[]){top, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR,
                             by_folder_name);
        for (FTSENT *entry; walk && (entry = fts_read(walk));) {
            if (entry->fts_info == FTS_DNR) {
                struct past_result *result = add_result(history, entry, root);
                result->started_unix_ns = entry->fts_statp->st_mtime * NS_PER_S;
                result->skipped_because =
                    arena_format(&history->arena, "unreadable: %s", strerror(entry->fts_errno));
            } else if (entry->fts_info == FTS_SL && entry->fts_level > 0) {
                json_array_append_new(tops, json_string_nocheck(entry->fts_path));
            } else if (entry->fts_info == FTS_D && is_first_visit(&seen, entry, &history->arena)) {
                visit_folder(history, walk, entry, root);
            } else if (entry->fts_info == FTS_D) {
                fts_set(walk, entry, FTS_SKIP);
            }
        }
        if (walk)
            fts_close(walk);
    }
    tdestroy(seen, keep_identity);
    json_decref(tops);
}

// Skipped results come last, and the whole of a run before its windows.
static int by_start(const void *a, const void *b)
{
    const struct past_result *left = a, *right = b;
    if (!left->skipped_because != !right->skipped_because)
        return left->skipped_because ? 1 : -1;
    if (left->started_unix_ns != right->started_unix_ns)
        return left->started_unix_ns < right->started_unix_ns ? -1 : 1;
    if (left->is_window != right->is_window)
        return left->is_window ? 1 : -1;
    return strverscmp(left->name, right->name);
}

static void skip_copies(struct history *history)
{
    for (size_t i = 1; i < history->count; i++) {
        struct past_result *result = &history->results[i];
        for (size_t j = i; j-- > 0 && !result->skipped_because;) {
            const struct past_result *earlier = &history->results[j];
            if (earlier->started_unix_ns != result->started_unix_ns)
                break;
            if (earlier->skipped_because || (!result->is_window && earlier->rate != result->rate))
                continue;
            result->is_redundant = true;
            result->skipped_because =
                arena_format(&history->arena, "a %s of the run in %s",
                             result->is_window ? "window" : "copy", earlier->name);
        }
    }
}

static size_t kind_of(const struct past_result *result)
{
    return 2 * (size_t)(result->workload == &tpcc_workload_rules) + result->simulated;
}

// The commonest kind stays; of two that are as common, the one that ran last.
static void skip_other_workloads(struct history *history)
{
    size_t counts[4] = {0}, commonest = 0;
    struct past_result *end = history->results + history->count;
    for (const struct past_result *result = history->results; result < end; result++)
        if (!result->skipped_because && ++counts[kind_of(result)] >= counts[commonest])
            commonest = kind_of(result);
    for (struct past_result *result = history->results; result < end; result++)
        if (!result->skipped_because && kind_of(result) != commonest)
            result->skipped_because = arena_format(
                &history->arena, "another workload than most here: %s%s",
                result->workload->report->origin, result->simulated ? ", simulated" : "");
}

static void note_changed_settings(struct past_result *result, const Pb__Header *before,
                                  struct arena *arena)
{
    struct arena scratch = {0};
    struct setting_difference *list;
    size_t count = differences_list(before, result->header, &list, &scratch);
    result->changed = arena_new(arena, count + 1, sizeof *list);
    for (const struct setting_difference *item = list; item < list + count; item++)
        if (!difference_is_drift(item))
            result->changed[result->changed_count++] = (struct setting_difference){
                arena_text(arena, item->group),
                arena_text(arena, item->name),
                {arena_text(arena, item->values[0]), arena_text(arena, item->values[1])}};
    arena_clear(&scratch);
}

bool history_load(struct history *history, const char *path, struct error *error)
{
    history->name = printable(&history->arena, path);
    struct stat status;
    if (stat(path, &status) != 0)
        return error_set(error, "cannot read %s: %s; name a folder of results", history->name,
                         strerror(errno));
    walk_folders(history, path);
    if (history->count == 0)
        return error_set(error,
                         "there are no results in %s; name the folder that holds the folders of "
                         "`orderstorm run --out`",
                         history->name);
    qsort(history->results, history->count, sizeof *history->results, by_start);
    skip_copies(history);
    skip_other_workloads(history);
    qsort(history->results, history->count, sizeof *history->results, by_start);
    for (; history->count > 0 && history->results[history->count - 1].skipped_because;
         history->count--)
        history->skipped_count++;
    history->skipped = history->results + history->count;
    if (history->count == 0)
        return error_set(error, "no result in %s can be read; of %zu, %s is %s", history->name,
                         history->skipped_count, history->skipped->name,
                         history->skipped->skipped_because);
    const Pb__Header *before = NULL;
    for (struct past_result *result = history->results; result < history->skipped; result++) {
        if (before && result->header)
            note_changed_settings(result, before, &history->arena);
        before = result->header ? result->header : before;
    }
    return true;
}

void history_fini(struct history *history)
{
    for (size_t i = 0; i < history->count + history->skipped_count; i++) {
        json_decref(history->results[i].tags);
        json_decref(history->results[i].figures);
        message_free(history->results[i].header);
    }
    free(history->results);
    arena_clear(&history->arena);
}
