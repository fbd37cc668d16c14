#include "controller/trend/history.h"

#include "common/base/clock.h"
#include "controller/trend/benchmarks.h"

#include <errno.h>
#include <fts.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static struct past_result *add_result(struct history *history, const FTSENT *entry, size_t root)
{
    if ((history->count & (history->count + 1)) == 0)
        history->results =
            memory_resize(history->results, 2 * history->count + 1, sizeof *history->results);
    const char *below = entry->fts_path + root;
    below += strspn(below, "/");
    struct past_result *result = &history->results[history->count++];
    *result =
        (struct past_result){.name = arena_printable(&history->arena, below[0] ? below : ".")};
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

// Symbolic links can reach a folder by several paths, or form a cycle, so visit each folder only
// once.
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

// Whether the folder holds a search or a study. An interrupted study has only its progress file.
static bool holds_series(const char *folder, struct arena *arena)
{
    static const char *const files[] = {"search.json", "study.json", "study.progress.json"};
    for (size_t i = 0; i < ARRAY_LENGTH(files); i++)
        if (access(arena_format(arena, "%s/%s", folder, files[i]), F_OK) == 0)
            return true;
    return false;
}

static bool lies_in(const char *folder, const char *resolved_parent)
{
    char *resolved = realpath(folder, NULL);
    size_t length = strlen(resolved_parent);
    bool is_inside = resolved && strncmp(resolved, resolved_parent, length) == 0 &&
                     (resolved[length] == '\0' || resolved[length] == '/');
    free(resolved);
    return is_inside;
}

static void visit_folder(struct history *history, FTS *walk, FTSENT *entry, size_t root)
{
    const char *folder = entry->fts_path;
    if (holds_series(folder, &history->arena)) {
        struct past_result *result = add_result(history, entry, root);
        result->skipped_because = "a search or a study, whose runs differ on purpose";
        result->is_redundant = true;
        fts_set(walk, entry, FTS_SKIP);
    } else if (past_result_is_in(folder)) {
        struct past_result *result = add_result(history, entry, root);
        result->is_accepted = history->accepted_path && lies_in(folder, history->accepted_path);
        past_result_read(result, folder, &history->arena);
    }
}

// Finds all results under `path`. Symbolic links are followed last, so that a result is listed
// under its own name and not under that of a link such as `latest`.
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

// Orders results by their start time, with the skipped ones last. A whole run comes before any part
// of it that `report --from --to` saved as a result of its own.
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

// --baseline may be a path, or the name of a result within the history.
static bool resolve_baseline(struct history *history, const char *path, const char *baseline,
                             struct error *error)
{
    history->accepted_path = realpath(arena_format(&history->arena, "%s/%s", path, baseline), NULL);
    if (!history->accepted_path)
        history->accepted_path = realpath(baseline, NULL);
    return history->accepted_path ||
           error_set(error, "--baseline: cannot read %s: %s; name a result in %s", baseline,
                     strerror(errno), history->name);
}

static bool find_baseline(struct history *history, const char *baseline, struct error *error)
{
    const char *why = "no result of this history";
    for (size_t i = 0; i < history->count + history->skipped_count; i++) {
        const struct past_result *result = &history->results[i];
        if (!result->is_accepted)
            continue;
        history->accepted = i;
        if (!result->skipped_because && !result->unsoundness)
            return true;
        why = result->skipped_because ? result->skipped_because : "unsound";
    }
    return error_set(error, "--baseline: %s is %s; name a sound result in %s", baseline, why,
                     history->name);
}

bool history_load(struct history *history, const char *path, const char *baseline,
                  struct error *error)
{
    history->name = arena_printable(&history->arena, path);
    struct stat status;
    if (stat(path, &status) != 0)
        return error_set(error, "cannot read %s: %s; name a folder of results", history->name,
                         strerror(errno));
    if (baseline && !resolve_baseline(history, path, baseline, error))
        return false;
    walk_folders(history, path);
    if (history->count == 0)
        return error_set(error,
                         "there are no results in %s; name the folder that holds the folders of "
                         "`orderstorm run --out`",
                         history->name);
    qsort(history->results, history->count, sizeof *history->results, by_start);
    skip_copies(history);
    history->other_count =
        benchmarks_skip_others(history->results, history->count, &history->arena);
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
    return !baseline || find_baseline(history, baseline, error);
}

void history_fini(struct history *history)
{
    for (size_t i = 0; i < history->count + history->skipped_count; i++)
        past_result_fini(&history->results[i]);
    free(history->accepted_path);
    free(history->results);
    arena_clear(&history->arena);
}
