// Resuming a search or a study: locks its folder against other processes, reads the JSON file with
// its progress, and checks that the settings have not changed.
#pragma once

#include "controller/journal/folder.h"
#include "controller/run/settings.h"

#include <jansson.h>

#define SERIES_BEGIN_ANOTHER "choose another --out"

struct series_folder {
    const char *path;
    json_t *state; // the content of the progress file; NULL for a new search or study
    struct folder claimed;
    int lock_fd;
};

// Opens and locks the folder of a search or a study. If it holds the progress file named `file`,
// that is read, and must not be of a later format than `newest_format`. Otherwise the folder is
// taken for a new search or study, as by folder_claim. Call series_folder_close afterwards, also
// after failure.
bool series_folder_open(struct series_folder *folder, const char *path, const char *file,
                        int newest_format, struct error *error);
// Unlocks the folder, and removes it if series_folder_open created it and it is still empty.
void series_folder_close(struct series_folder *folder);

// Returns the settings that must stay the same on resuming: the options that can change a figure,
// without secrets, and a checksum of each script. If `holds_fleet` is true, the options that choose
// the agents are among them.
json_t *series_settings(const struct invocation *invocation, const struct run_settings *run,
                        bool holds_fleet);
// Adds a setting to the JSON object. If the name is there already, the new value is joined to the
// earlier one.
void series_settings_add(json_t *settings, const char *name, const char *value);
// Release 0.2.0 computed a script's checksum over its text with any passwords in it, and later
// releases leave them out. This replaces such old checksums of the run's scripts in the stored
// settings `earlier`, so that they still match.
void series_settings_upgrade(json_t *earlier, const struct run_settings *run);
// Whether the series can resume with the `wanted` settings. If not, the error names the first one
// that changed.
bool series_settings_match(const struct invocation *invocation, json_t *earlier, json_t *wanted,
                           struct error *error);
