// Resuming a search or a study: locks its folder against other processes, reads the JSON file with
// its progress, and checks that the settings have not changed.
#pragma once

#include "controller/journal/folder.h"
#include "controller/run/settings.h"

#include <jansson.h>

#define SERIES_BEGIN_ANOTHER "choose another --out"

struct series_folder {
    const char *path;
    json_t *state; // the file's content; NULL if the series is new
    struct folder claimed;
    int lock_fd;
};

// Opens the folder to resume if it holds `file`, and otherwise claims it for a new series as
// folder_claim does. Call series_folder_close afterwards, also after failure.
bool series_folder_open(struct series_folder *folder, const char *path, const char *file,
                        int newest_format, struct error *error);
// Removes the folder again if it was made and is still empty.
void series_folder_close(struct series_folder *folder);

// The settings that must stay the same on resuming: the options that can change a figure, without
// secrets, and a checksum of each script. `holds_fleet` includes the fleet's options.
json_t *series_settings(const struct invocation *invocation, const struct run_settings *run,
                        bool holds_fleet);
// Adds a value; several for one name are joined.
void series_settings_add(json_t *settings, const char *name, const char *value);
// Release 0.2.0 took a script's fingerprint with its passwords. If the `earlier` settings have such
// fingerprints of the run's scripts, this replaces them with today's.
void series_settings_upgrade(json_t *earlier, const struct run_settings *run);
// Whether the series can resume with the `wanted` settings. If not, the error names the first one
// that changed.
bool series_settings_match(const struct invocation *invocation, json_t *earlier, json_t *wanted,
                           struct error *error);
