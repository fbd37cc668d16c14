#include "controller/study/progress.h"

#include "common/base/log.h"
#include "common/base/random.h"
#include "controller/journal/result_values.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define FILE_NAME "study.progress.json"
#define BEGIN_ANOTHER "begin another study with --out DIR"

enum {
    PROGRESS_FORMAT = 1,
    TOKEN_DIGITS = 16,
};

static json_t *variant_entry(const struct study_progress *progress, size_t variant)
{
    return json_array_get(json_object_get(progress->root, "variants"), variant);
}

// Maps "run-1" to whether it passed.
static json_t *runs_of(const struct study_progress *progress, size_t variant)
{
    return json_object_get(variant_entry(progress, variant), "runs");
}

static const char *text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static struct short_text run_name(size_t round)
{
    struct short_text name;
    snprintf(name.text, sizeof name.text, "run-%zu", round + 1);
    return name;
}

static bool lock_folder(struct study_progress *progress, struct error *error)
{
    const char *folder = progress->plan->outline.folder;
    progress->lock_fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (progress->lock_fd >= 0 && flock(progress->lock_fd, LOCK_EX | LOCK_NB) == 0)
        return true;
    if (errno == EWOULDBLOCK)
        return error_set(error, "another study is running in %s; wait for it, or " BEGIN_ANOTHER,
                         folder);
    return error_set(error, "cannot lock %s: %s; choose another folder with --out", folder,
                     strerror(errno));
}

static bool read_progress(struct study_progress *progress, const char *path, struct error *error)
{
    json_error_t fault;
    progress->root = json_load_file(path, 0, &fault);
    if (!progress->root)
        return error_set(error, "cannot read %s: %s; " BEGIN_ANOTHER, path, fault.text);
    if (json_integer_value(json_object_get(progress->root, "format")) > PROGRESS_FORMAT)
        return error_set(
            error, "%s is from a newer orderstorm; resume with that, or " BEGIN_ANOTHER, path);
    const char *token = text_at(progress->root, "token");
    size_t count = json_array_size(json_object_get(progress->root, "variants"));
    bool is_whole = count > 0 && strspn(token, "0123456789abcdef") == TOKEN_DIGITS &&
                    !token[TOKEN_DIGITS] &&
                    json_is_integer(json_object_get(progress->root, "first_seed"));
    for (size_t i = 0; i < count; i++)
        is_whole &= json_is_object(runs_of(progress, i));
    progress->is_saved = is_whole;
    return is_whole || error_set(error, "%s is damaged; " BEGIN_ANOTHER, path);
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
    put_count(progress->root, "first_seed",
              first->seed_given ? first->seed : (uint32_t)random_unpredictable());
    json_t *entries = put_array(progress->root, "variants");
    for (size_t i = 0; i < plan->outline.variant_count; i++) {
        json_t *entry = append_object(entries);
        put_text(entry, "name", plan->variants[i].name);
        put_object(entry, "runs");
    }
}

// A variant without a finished run may change, so that a mistake in it can be mended.
static bool match_variants(struct study_progress *progress, struct error *error)
{
    const struct study_plan *plan = progress->plan;
    size_t count = plan->outline.variant_count;
    for (size_t i = 0; i < count; i++) {
        const struct planned_variant *variant = &plan->variants[i];
        json_t *entry = variant_entry(progress, i);
        if (strcmp(text_at(entry, "name"), variant->name) != 0 || variant_entry(progress, count))
            return error_set(error,
                             "the study in %s has other variants, or another order of them; undo "
                             "that change to resume it, or " BEGIN_ANOTHER,
                             plan->outline.folder);
        if (json_object_size(runs_of(progress, i)) > 0 &&
            strcmp(text_at(entry, "digest"), variant->digest) != 0)
            return error_set(error,
                             "the settings or scripts of variant \"%s\" have changed since its "
                             "runs in %s, whose settings.ini says what they were; undo the change "
                             "to resume, or " BEGIN_ANOTHER,
                             variant->name, plan->outline.folder);
        put_text(entry, "digest", variant->digest);
    }
    return true;
}

bool study_progress_open(struct study_progress *progress, const struct study_plan *plan,
                         struct error *error)
{
    *progress = (struct study_progress){.plan = plan, .lock_fd = -1};
    const char *path = arena_format(&progress->arena, "%s/" FILE_NAME, plan->outline.folder);
    if ((access(path, F_OK) != 0 &&
         !folder_claim(&progress->folder, plan->outline.folder, error)) ||
        !lock_folder(progress, error))
        return false;
    if (access(path, F_OK) != 0) {
        progress->root = json_object();
        put_count(progress->root, "format", PROGRESS_FORMAT);
        put_text(progress->root, "token",
                 arena_format(&progress->arena, "%016" PRIx64, random_unpredictable()));
    } else if (!read_progress(progress, path, error)) {
        return false;
    }
    if (!has_any_run(progress))
        begin_afresh(progress);
    progress->token = text_at(progress->root, "token");
    progress->first_seed =
        (uint64_t)json_integer_value(json_object_get(progress->root, "first_seed"));
    return match_variants(progress, error);
}

// On disk before it replaces the older file, since only the token finds a copy that was left.
static bool write_progress(void *root, FILE *out, struct error *error)
{
    print_json(json_incref(root), out);
    return (fflush(out) == 0 && fsync(fileno(out)) == 0) || error_set(error, "%s", strerror(errno));
}

bool study_progress_save(struct study_progress *progress, struct error *error)
{
    bool saved = folder_replace_file(progress->plan->outline.folder, FILE_NAME, write_progress,
                                     progress->root, error);
    progress->is_saved |= saved;
    return saved;
}

void study_progress_close(struct study_progress *progress)
{
    folder_release(&progress->folder);
    if (progress->lock_fd >= 0)
        close(progress->lock_fd);
    json_decref(progress->root);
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
    if (access(study_run_path(progress, variant, round), F_OK) != 0 && errno == ENOENT)
        json_object_del(runs_of(progress, variant),
                        run_name(round).text); // removed, to be made again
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
    const char *now = text_make_printable(arena_text(&progress->arena, addresses), false);
    if (json_object_size(runs_of(progress, variant)) > 0 && earlier[0] && strcmp(earlier, now) != 0)
        return error_set(
            error,
            "its runs in %s went to %s, not to %s; give that database to resume, or " BEGIN_ANOTHER,
            progress->plan->outline.folder, earlier, now);
    put_text(entry, "database", now);
    return true;
}

static int remove_entry(const char *path, const struct stat *status __attribute__((unused)),
                        int kind __attribute__((unused)), struct FTW *place __attribute__((unused)))
{
    return remove(path);
}

bool study_set_aside_unfinished(struct study_progress *progress, struct error *error)
{
    const struct study_outline *outline = &progress->plan->outline;
    const char *aside = arena_format(&progress->arena, "%s/.unfinished", outline->folder);
    for (size_t variant = 0; variant < outline->variant_count; variant++) {
        for (size_t round = 0; round < outline->rounds; round++) {
            const char *path = study_run_path(progress, variant, round);
            if (study_run_is_finished(progress, variant, round) || access(path, F_OK) != 0)
                continue;
            nftw(aside, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
            if (rename(path, aside) != 0)
                return error_set(error, "cannot move the unfinished run %s aside: %s; remove it",
                                 path, strerror(errno));
            log_info("%s did not finish and does not count; it is now %s", path, aside);
        }
    }
    return true;
}
