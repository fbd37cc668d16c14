#include "controller/study/progress.h"

#include "common/base/log.h"
#include "common/base/random.h"
#include "controller/journal/result_values.h"
#include "controller/study/fingerprints.h"
#include "controller/workloads/workloads.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#define FILE_NAME "study.progress.json"

enum {
    PROGRESS_FORMAT = 2,
    DEFAULT_ROUNDS_OF_FORMAT_1 = 3,
    TOKEN_DIGITS = 16,
};

static json_t *variant_entry(const struct study_progress *progress, size_t variant)
{
    return json_array_get(json_object_get(progress->folder.state, "variants"), variant);
}

// Returns the JSON object of the variant's finished runs. It maps each run's name, such as "run-1",
// to whether that run passed.
static json_t *runs_of(const struct study_progress *progress, size_t variant)
{
    return json_object_get(variant_entry(progress, variant), "runs");
}

static struct short_text run_name(size_t round)
{
    struct short_text name;
    snprintf(name.text, sizeof name.text, "run-%zu", round + 1);
    return name;
}

static bool check_progress(struct study_progress *progress, struct error *error)
{
    const json_t *root = progress->folder.state;
    const char *token = text_at(root, "token");
    size_t count = json_array_size(json_object_get(root, "variants"));
    bool is_whole = count > 0 && strspn(token, "0123456789abcdef") == TOKEN_DIGITS &&
                    !token[TOKEN_DIGITS] && json_is_integer(json_object_get(root, "first_seed"));
    for (size_t i = 0; i < count; i++)
        is_whole &= json_is_object(runs_of(progress, i));
    progress->is_saved = is_whole;
    return is_whole || error_set(error, "%s/" FILE_NAME " is damaged; " SERIES_BEGIN_ANOTHER,
                                 progress->folder.path);
}

static bool has_any_run(const struct study_progress *progress)
{
    bool found = false;
    for (size_t i = 0; variant_entry(progress, i); i++)
        found |= json_object_size(runs_of(progress, i)) > 0;
    return found;
}

static void begin_afresh(struct study_progress *progress)
{
    const struct study_plan *plan = progress->plan;
    const struct run_settings *first = &plan->variants[0].settings.run;
    put_count(progress->folder.state, "first_seed",
              first->seed_given ? first->seed : (uint32_t)random_unpredictable());
    json_t *entries = put_array(progress->folder.state, "variants");
    for (size_t i = 0; i < plan->outline.variant_count; i++) {
        json_t *entry = append_object(entries);
        put_text(entry, "name", plan->variants[i].name);
        put_object(entry, "runs");
    }
}

static bool has_same_variants(const struct study_progress *progress, struct error *error)
{
    const struct study_plan *plan = progress->plan;
    bool are_same = !variant_entry(progress, plan->outline.variant_count);
    for (size_t i = 0; i < plan->outline.variant_count; i++)
        are_same &=
            strcmp(text_at(variant_entry(progress, i), "name"), plan->variants[i].name) == 0;
    return are_same || error_set(error,
                                 "the study in %s has other variants, or another order of them; "
                                 "undo that change to resume it, or " SERIES_BEGIN_ANOTHER,
                                 plan->outline.folder);
}

// Raises the planned number of rounds to cover those that are already finished, so that resuming
// with a smaller --repeat does not drop them from the result. A study that was begun with version 1
// of the progress file keeps that version's default number of rounds.
static void fit_rounds(struct study_progress *progress, bool is_of_format_1)
{
    struct study_outline *outline = &progress->plan->outline;
    json_t *root = progress->folder.state;
    if (is_of_format_1 && has_any_run(progress))
        put_flag(root, "has_old_default_rounds", true);
    if (progress->plan->common->repeat == 0 && json_object_get(root, "has_old_default_rounds"))
        outline->rounds = DEFAULT_ROUNDS_OF_FORMAT_1;
    for (;; outline->rounds++)
        for (size_t variant = 0; variant < outline->variant_count; variant++)
            if (!study_run_is_finished(progress, variant, outline->rounds))
                return;
}

// Marks an unsound run to be run again, since one such run prevents a conclusion however many
// rounds follow.
static void forget_if_unsound(struct study_progress *progress, size_t variant, size_t round)
{
    if (!study_run_is_finished(progress, variant, round) ||
        study_run_passed(progress, variant, round))
        return;
    const char *path = study_run_path(progress, variant, round);
    struct summary *summary = summary_load(path, &(struct error){0});
    if (!summary)
        return;
    struct verdict verdict = workload_verdict(summary);
    if (!verdict.sound) {
        json_object_set_new_nocheck(progress->unsound, path,
                                    json_string(verdict_unsoundness(&verdict)));
        json_object_del(runs_of(progress, variant), run_name(round).text);
    }
    summary_free(summary);
}

static json_t *settings_of(struct study_progress *progress, const struct planned_variant *variant)
{
    const struct study_settings *given = &variant->settings;
    json_t *settings = series_settings(&variant->invocation, &given->run, true);
    put_text(settings, "fresh-copy", given->fresh_copy ? "yes" : "no");
    if (given->before)
        put_text(settings, "before",
                 fingerprint_of_command(given->before, progress->token, &progress->arena));
    if (given->prepare_sql.count > 0)
        put_text(settings, "prepare-sql",
                 fingerprint_of_command(text_at(settings, "prepare-sql"), progress->token,
                                        &progress->arena));
    if (given->run.database.replicas.count > 0)
        put_text(
            settings, "replica",
            arena_format(&progress->arena, "(%zu of them)", given->run.database.replicas.count));
    return settings;
}

// Checks that the variant has the same settings as when its finished runs were made, and records
// the settings. A variant without a finished run may change, so that a mistake in it can be
// corrected.
static bool match_variant(struct study_progress *progress, size_t index, struct error *error)
{
    const struct planned_variant *variant = &progress->plan->variants[index];
    json_t *entry = variant_entry(progress, index);
    json_t *earlier = json_object_get(entry, "settings"), *wanted = settings_of(progress, variant);
    bool matches = json_object_size(runs_of(progress, index)) == 0;
    if (!matches && earlier)
        matches = series_settings_match(&variant->invocation, earlier, wanted, error);
    else if (!matches)
        matches =
            strcmp(text_at(entry, "digest"), fingerprint_of_format_1(variant, &progress->arena)) ==
                0 ||
            error_set(error,
                      "its settings or scripts have changed since its runs, whose settings.ini "
                      "says what they were. Its own \"define\" now adds to the common ones, which "
                      "is such a change too. Undo the change, or " SERIES_BEGIN_ANOTHER);
    put_value(entry, "settings", wanted);
    json_object_del(entry, "digest");
    return matches || error_wrap(error, "cannot resume variant \"%s\" of the study in %s",
                                 variant->name, progress->folder.path);
}

bool study_progress_open(struct study_progress *progress, struct study_plan *plan,
                         struct error *error)
{
    *progress = (struct study_progress){.plan = plan, .unsound = json_object()};
    struct series_folder *folder = &progress->folder;
    if (!series_folder_open(folder, plan->outline.folder, FILE_NAME, PROGRESS_FORMAT, error) ||
        (folder->state && !check_progress(progress, error)))
        return false;
    bool is_of_format_1 = json_integer_value(json_object_get(folder->state, "format")) == 1;
    if (!folder->state)
        folder->state =
            json_pack("{s:i, s:s}", "format", PROGRESS_FORMAT, "token",
                      arena_format(&progress->arena, "%016" PRIx64, random_unpredictable()));
    put_count(folder->state, "format", PROGRESS_FORMAT);
    if (!has_any_run(progress))
        begin_afresh(progress);
    progress->token = text_at(folder->state, "token");
    progress->first_seed =
        (uint64_t)json_integer_value(json_object_get(folder->state, "first_seed"));
    if (!has_same_variants(progress, error))
        return false;
    fit_rounds(progress, is_of_format_1);
    for (size_t variant = 0; variant < plan->outline.variant_count; variant++) {
        for (size_t round = 0; round < plan->outline.rounds; round++)
            forget_if_unsound(progress, variant, round);
        if (!match_variant(progress, variant, error))
            return false;
    }
    return true;
}

// Writes the progress file and syncs it to disk before it replaces the older one. After a crash,
// only the study's token in this file can identify a leftover copy of the database.
static bool write_progress(void *root, FILE *out, struct error *error)
{
    print_json(json_incref(root), out);
    return (fflush(out) == 0 && fsync(fileno(out)) == 0) || error_set(error, "%s", strerror(errno));
}

bool study_progress_save(struct study_progress *progress, struct error *error)
{
    bool saved = folder_replace_file(progress->plan->outline.folder, FILE_NAME, write_progress,
                                     progress->folder.state, error);
    progress->is_saved |= saved;
    return saved;
}

void study_progress_close(struct study_progress *progress)
{
    series_folder_close(&progress->folder);
    json_decref(progress->unsound);
    arena_clear(&progress->arena);
}

const char *study_run_path(struct study_progress *progress, size_t variant, size_t round)
{
    const struct study_plan *plan = progress->plan;
    return arena_format(&progress->arena, "%s/%s/%s", plan->outline.folder,
                        plan->variants[variant].name, run_name(round).text);
}

bool study_run_is_finished(struct study_progress *progress, size_t variant, size_t round)
{
    // A run whose folder has been removed must be made again.
    if (access(study_run_path(progress, variant, round), F_OK) != 0 && errno == ENOENT)
        json_object_del(runs_of(progress, variant), run_name(round).text);
    return json_object_get(runs_of(progress, variant), run_name(round).text) != NULL;
}

bool study_run_passed(const struct study_progress *progress, size_t variant, size_t round)
{
    return json_is_true(json_object_get(runs_of(progress, variant), run_name(round).text));
}

bool study_note_run(struct study_progress *progress, size_t variant, size_t round, bool passed,
                    struct error *error)
{
    put_flag(runs_of(progress, variant), run_name(round).text, passed);
    return study_progress_save(progress, error);
}

bool study_note_database(struct study_progress *progress, size_t variant, const char *addresses,
                         struct error *error)
{
    json_t *entry = variant_entry(progress, variant);
    const char *earlier = text_at(entry, "database");
    const char *now = arena_printable(&progress->arena, addresses);
    if (json_object_size(runs_of(progress, variant)) > 0 && earlier[0] && strcmp(earlier, now) != 0)
        return error_set(error,
                         "its runs in %s went to %s, not to %s; give that database to resume, "
                         "or " SERIES_BEGIN_ANOTHER,
                         progress->plan->outline.folder, earlier, now);
    put_text(entry, "database", now);
    return true;
}

// Renames a run's folder so that it no longer matches run-N, and `compare` and `report` ignore it.
static bool set_aside(struct study_progress *progress, size_t variant, size_t round,
                      struct error *error)
{
    struct arena *arena = &progress->arena;
    const char *path = study_run_path(progress, variant, round), *aside;
    size_t number = 0;
    do
        aside = arena_format(arena, "%s.set-aside-%zu", path, ++number);
    while (access(aside, F_OK) == 0);
    if (rename(path, aside) != 0)
        return error_set(error, "cannot rename %s, which does not count: %s; move it away", path,
                         strerror(errno));
    const char *unsoundness = json_string_value(json_object_get(progress->unsound, path));
    log_info("%s %s and does not count; it is now %s", path,
             unsoundness ? "is unsound" : "did not finish", aside);
    if (!unsoundness)
        return true;
    json_t *list = json_object_get(progress->folder.state, "unsound_runs");
    json_t *item = append_object(list ? list : put_array(progress->folder.state, "unsound_runs"));
    put_text(item, "folder", aside + strlen(progress->plan->outline.folder) + 1);
    put_text(item, "reason", unsoundness);
    json_object_del(progress->unsound, path);
    return true;
}

bool study_set_runs_aside(struct study_progress *progress, struct error *error)
{
    const struct study_outline *outline = &progress->plan->outline;
    for (size_t variant = 0; variant < outline->variant_count; variant++)
        for (size_t round = 0; round < outline->rounds; round++)
            if (!study_run_is_finished(progress, variant, round) &&
                access(study_run_path(progress, variant, round), F_OK) == 0 &&
                !set_aside(progress, variant, round, error))
                return false;
    return study_progress_save(progress, error);
}

struct option_list study_remade_runs(struct study_progress *progress)
{
    const json_t *runs = json_object_get(progress->folder.state, "unsound_runs");
    struct option_list list = {
        arena_new(&progress->arena, json_array_size(runs) + 1, sizeof(char *)),
        json_array_size(runs)};
    for (size_t i = 0; i < list.count; i++)
        list.items[i] = arena_format(
            &progress->arena, "A run was unsound and was made again: %s. It is kept in %s.",
            text_at(json_array_get(runs, i), "reason"), text_at(json_array_get(runs, i), "folder"));
    return list;
}
