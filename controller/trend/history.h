// The results of all the runs under a folder, sorted by their start time.
#pragma once

#include "controller/trend/past_result.h"

struct history {
    const char *name; // the path as given, made printable
    size_t count;
    size_t skipped_count;
    size_t other_count; // how many of the skipped results have a different workload or settings
    // The index of the --baseline result, or 0; earlier results are never a baseline.
    size_t accepted;
    char *accepted_path;         // the real path of --baseline; NULL without that option
    struct past_result *results; // `count` usable results, followed by the skipped ones
    struct past_result *skipped;
    struct arena arena;
};

// Reads the results under `path` into a zeroed history. `baseline` is the value of --baseline, or
// NULL. Returns false if no result could be read, or if `baseline` is not among them. Call
// history_fini in either case.
bool history_load(struct history *history, const char *path, const char *baseline,
                  struct error *error);
void history_fini(struct history *history);
