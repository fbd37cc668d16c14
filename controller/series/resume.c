#include "controller/series/resume.h"

#include "controller/journal/result_values.h"
#include "controller/run/group_settings.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>
#include <zlib.h>

// Keys that are stored among the options, to detect that a script or a data set was edited since
// the series began.
#define SCRIPT_FINGERPRINTS "script-crc32"
#define DATA_DIGESTS "data-sha256"

static bool lock_folder(struct series_folder *folder, struct error *error)
{
    folder->lock_fd = open(folder->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder->lock_fd >= 0 && flock(folder->lock_fd, LOCK_EX | LOCK_NB) == 0)
        return true;
    if (errno == EWOULDBLOCK)
        return error_set(
            error,
            "another search or study is running in %s; wait for it, or " SERIES_BEGIN_ANOTHER,
            folder->path);
    return error_set(error, "cannot lock %s: %s; " SERIES_BEGIN_ANOTHER, folder->path,
                     strerror(errno));
}

static bool read_state(struct series_folder *folder, const char *file_path, int newest_format,
                       struct error *error)
{
    json_error_t fault;
    folder->state = json_load_file(file_path, 0, &fault);
    json_int_t format = json_integer_value(json_object_get(folder->state, "format"));
    if (format > newest_format)
        return error_set(error,
                         "%s has format %lld, which needs a newer orderstorm; resume with that, "
                         "or " SERIES_BEGIN_ANOTHER,
                         file_path, format);
    return format >= 1 || error_set(error, "%s is damaged (%s); " SERIES_BEGIN_ANOTHER, file_path,
                                    folder->state ? "it names no format" : fault.text);
}

bool series_folder_open(struct series_folder *folder, const char *path, const char *file,
                        int newest_format, struct error *error)
{
    *folder = (struct series_folder){.path = path, .lock_fd = -1};
    char *file_path = text_format("%s/%s", path ? path : ".", file);
    bool is_open =
        (path && access(file_path, F_OK) == 0) || folder_claim(&folder->claimed, path, error);
    folder->path = path ? path : folder->claimed.path;
    // Another process may have begun a series there just before the lock was taken.
    is_open = is_open && lock_folder(folder, error) &&
              (!path || access(file_path, F_OK) != 0 ||
               read_state(folder, file_path, newest_format, error));
    free(file_path);
    return is_open;
}

void series_folder_close(struct series_folder *folder)
{
    folder_release(&folder->claimed);
    if (folder->lock_fd >= 0)
        close(folder->lock_fd);
    json_decref(folder->state);
}

void series_settings_add(json_t *settings, const char *name, const char *value)
{
    const char *earlier = json_string_value(json_object_get(settings, name));
    char *joined = earlier ? text_format("%s, %s", earlier, value) : text_format("%s", value);
    text_hide_passwords(joined);
    json_object_set_new(settings, name, json_string(text_make_printable(joined, false)));
    free(joined);
}

struct settings_listing {
    json_t *settings;
    const struct invocation *invocation;
    const struct run_settings *run;
    bool holds_fleet;
    const char *group; // the name of the group whose options are being listed; or NULL
    bool has_run_queries;
};

static void list_option(void *context, const char *name, const char *value)
{
    const struct settings_listing *listing = context;
    const struct option_spec *spec = option_spec_of(listing->invocation, name);
    if (spec->is_incidental || (spec->scope == SCOPE_FLEET && !listing->holds_fleet) ||
        !run_settings_have_option(listing->run, name) || (listing->group && !group_may_have(name)))
        return;
    char *key =
        listing->group ? text_format("%s.%s", listing->group, name) : text_format("%s", name);
    series_settings_add(listing->settings, key, value);
    free(key);
}

static void list_workload(struct settings_listing listing)
{
    options_visit(listing.invocation, list_option, &listing);
    const Pb__ScriptSettings *scripts = listing.run->script.message;
    for (size_t i = 0; scripts && i < scripts->n_scripts; i++)
        series_settings_add(listing.settings, SCRIPT_FINGERPRINTS,
                            script_fingerprint(scripts->scripts[i]).text);
    // A study records its settings before any --data-query has run, so it has no digests of their
    // rows yet. Its report compares those later.
    for (size_t i = 0; scripts && i < scripts->n_data; i++)
        if (!scripts->data[i]->is_query || listing.has_run_queries)
            series_settings_add(listing.settings, DATA_DIGESTS, scripts->data[i]->sha256);
}

static void list_event(json_t *settings, const char *name, const struct planned_event *event)
{
    const char *sql = event->sql ? event->sql : "";
    char *key = text_format("%s.event", name),
         *value =
             text_format("at %s, timeout %s, SQL with CRC-32 %s", text_duration(event->at_ns).text,
                         text_duration(event->timeout_ns).text, sql_fingerprint(sql).text);
    series_settings_add(settings, key, value);
    free(key);
    free(value);
}

json_t *series_settings(const struct invocation *invocation, const struct run_settings *run,
                        bool holds_fleet)
{
    json_t *settings = json_object();
    list_workload(
        (struct settings_listing){settings, invocation, run, holds_fleet, NULL, !holds_fleet});
    for (size_t i = 0; i < run->group_count; i++) {
        const struct group_settings *group = &run->groups[i];
        list_workload((struct settings_listing){settings, &group->invocation, &group->run, false,
                                                group->name, !holds_fleet});
    }
    for (size_t i = 0; i < run->events.count; i++)
        list_event(settings, run->events.messages[i]->name, &run->events.planned[i]);
    return settings;
}

void series_settings_upgrade(json_t *earlier, const struct run_settings *run)
{
    const Pb__ScriptSettings *scripts = run->script.message;
    json_t *old = json_object(), *current = json_object();
    for (size_t i = 0; scripts && i < scripts->n_scripts; i++) {
        ProtobufCBinaryData text = scripts->scripts[i]->text;
        char *checksum = text_format("%08lx", crc32_z(0, text.data, text.len));
        series_settings_add(old, SCRIPT_FINGERPRINTS, checksum);
        series_settings_add(current, SCRIPT_FINGERPRINTS,
                            script_fingerprint(scripts->scripts[i]).text);
        free(checksum);
    }
    if (json_equal(json_object_get(old, SCRIPT_FINGERPRINTS),
                   json_object_get(earlier, SCRIPT_FINGERPRINTS)))
        json_object_update(earlier, current);
    json_decref(old);
    json_decref(current);
}

// Strips the folders from a list of paths, so that only the file names are compared. The folders
// depend on the working directory. The caller frees the result.
static char *without_folders(const char *paths)
{
    struct text names = {0};
    for (const char *path = paths; path;) {
        const char *next = strstr(path, ", ");
        size_t length = next ? (size_t)(next - path) : strlen(path);
        const char *slash = memrchr(path, '/', length);
        const char *name = slash ? slash + 1 : path;
        text_add(&names, "%.*s/", (int)(path + length - name), name);
        path = next ? next + 2 : NULL;
    }
    return names.bytes;
}

static bool may_resume_with(const struct invocation *invocation, const char *name, const char *had,
                            const char *has)
{
    const char *dot = strchr(name, '.');
    const struct option_spec *spec = option_spec_of(invocation, dot ? dot + 1 : name);
    if (spec && spec->is_incidental)
        return true;
    // An option that an earlier release did not have was at its default.
    if (!had || !has)
        return !had && !dot && spec && spec->fallback && !option_was_given(invocation, name);
    bool are_paths = spec && spec->is_beside_file;
    char *earlier = are_paths ? without_folders(had) : text_format("%s", had);
    char *wanted = are_paths ? without_folders(has) : text_format("%s", has);
    // Release 0.2.0 stored passwords as they were given.
    bool are_same = strcmp(text_hide_passwords(earlier), text_hide_passwords(wanted)) == 0;
    free(earlier);
    free(wanted);
    return are_same;
}

static bool refuse_change(const struct invocation *invocation, const char *name, const char *had,
                          struct error *error)
{
    const struct option_spec *spec = option_spec_of(invocation, name);
    if (strcmp(name, SCRIPT_FINGERPRINTS) == 0)
        return error_set(error, "a script's text has changed since it began; restore the text, "
                                "or " SERIES_BEGIN_ANOTHER);
    if (strcmp(name, DATA_DIGESTS) == 0)
        return error_set(error, "the rows of a data set have changed since it began; restore them, "
                                "or " SERIES_BEGIN_ANOTHER);
    if (had && spec && spec->is_code)
        return error_set(error, "it had another --%s; restore that, or " SERIES_BEGIN_ANOTHER,
                         name);
    return error_set(error, "it had %s%s%s%s%s; give the same settings, or " SERIES_BEGIN_ANOTHER,
                     had ? "" : "no ", strchr(name, '.') ? "" : "--", name, had ? " " : "",
                     had ? had : "");
}

bool series_settings_match(const struct invocation *invocation, json_t *earlier, json_t *wanted,
                           struct error *error)
{
    json_t *both[] = {wanted, earlier};
    for (size_t i = 0; i < ARRAY_LENGTH(both); i++) {
        for (void *at = json_object_iter(both[i]); at; at = json_object_iter_next(both[i], at)) {
            const char *name = json_object_iter_key(at);
            const char *had = json_string_value(json_object_get(earlier, name));
            if (!may_resume_with(invocation, name, had,
                                 json_string_value(json_object_get(wanted, name))))
                return refuse_change(invocation, name, had, error);
        }
    }
    return true;
}
