#include "controller/run/settings_file.h"

#include "common/script/passwords.h"
#include "controller/journal/folder.h"
#include "controller/run/header.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static bool write_file(const char *folder, const char *name, const char *text, struct error *error)
{
    char *path = text_format("%s/%s", folder, name);
    FILE *file = fopen(path, "wxe");
    bool written = file && fputs(text, file) >= 0;
    written = file && fclose(file) == 0 && written;
    if (!written)
        error_set(error, "cannot write %s: %s; make room, or choose another --out", path,
                  strerror(errno));
    free(path);
    return written;
}

// Settings of a group or an event are stored as SECTION.option. This returns the option's name if
// the setting belongs to `section`, and otherwise NULL. A NULL section selects the settings of the
// run itself.
static const char *name_within(const Pb__Setting *setting, const char *section)
{
    const char *dot = strchr(setting->name, '.');
    if (!section)
        return dot ? NULL : setting->name;
    return dot == setting->name + strlen(section) &&
                   !strncmp(setting->name, section, strlen(section))
               ? dot + 1
               : NULL;
}

static void add_lines(struct text *text, const Pb__Header *header, const char *section)
{
    for (size_t i = 0; i < header->n_settings; i++) {
        const char *name = name_within(header->settings[i], section);
        char *value = text_hide_passwords(text_format("%s", header->settings[i]->value));
        if (name)
            options_file_add_line(text, name, value);
        free(value);
    }
}

// Returns the path of the event's SQL file within the result folder, or NULL if the event has no
// such file.
static const char *sql_file_of(const Pb__Header *header, size_t event)
{
    for (size_t i = 0; i < header->n_settings; i++) {
        const char *name = name_within(header->settings[i], header->events[event]->name);
        if (name && strcmp(name, "file") == 0)
            return header->settings[i]->value;
    }
    return NULL;
}

static void make_events_folder(const char *folder)
{
    char *place = text_format("%s/" EVENTS_FOLDER, folder);
    mkdir(place, 0777);
    free(place);
}

bool settings_file_keep_sql(const Pb__Header *header, const struct event_settings *events,
                            const char *folder, struct error *error)
{
    bool written = true;
    for (size_t i = 0; written && i < header->n_events; i++) {
        if (!sql_file_of(header, i))
            continue;
        char *hidden = script_hide_passwords(events->planned[i].sql);
        make_events_folder(folder);
        written = write_file(folder, sql_file_of(header, i), hidden, error);
        free(hidden);
    }
    return written;
}

bool settings_file_copy_sql(const Pb__Header *header, const char *from, const char *to,
                            struct error *error)
{
    bool copied = true;
    for (size_t i = 0; copied && i < header->n_events; i++) {
        const char *name = sql_file_of(header, i);
        if (!name || strstr(name, ".."))
            continue;
        make_events_folder(to);
        copied = folder_copy_file(from, to, name, error);
    }
    return copied;
}

bool settings_file_write(const Pb__Header *header, const char *folder, struct error *error)
{
    static const char own_database[] = "# Its db is not stored: add that line again.\n";
    struct text text = {0};
    text_add(&text, "# The settings of this run, from orderstorm %s. To repeat it:\n",
             header->version);
    text_add(&text, "#   orderstorm run --config settings.ini%s\n",
             header->workload->simulated ? "" : " --db \"$DB\"");
    add_lines(&text, header, NULL);
    for (size_t i = 0; i < header->n_groups; i++) {
        const char *name = header->workload->catalog->groups[i]->key;
        text_add(&text, "\n[group %s]\n%s", name,
                 header->groups[i]->has_own_database ? own_database : "");
        add_lines(&text, header, name);
    }
    for (size_t i = 0; i < header->n_events; i++) {
        const Pb__Event *event = header->events[i];
        text_add(
            &text, "\n[event %s]\n%s%s", event->name, event->has_own_database ? own_database : "",
            event->is_shell ? "# Its shell command is not stored: add that line again.\n" : "");
        add_lines(&text, header, event->name);
    }
    bool written = write_file(folder, "settings.ini", text.bytes, error);
    free(text.bytes);
    return written;
}
