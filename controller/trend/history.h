// The results under a folder, in order of their start.
#pragma once

#include "controller/trend/past_result.h"

struct history {
    const char *name; // the path as given, made printable
    size_t count;
    size_t skipped_count;
    size_t other_count;          // of those, the results of other benchmarks
    size_t accepted;             // the first result that may be part of a baseline
    char *accepted_path;         // resolved; NULL without --baseline
    struct past_result *results; // those that were read, and then the skipped ones
    struct past_result *skipped;
    struct arena arena;
};

// Fills a zeroed history with the results of one benchmark. False if none could be read, or if
// `baseline`, which may be NULL, is not among them. Call history_fini in either case.
bool history_load(struct history *history, const char *path, const char *baseline,
                  struct error *error);
void history_fini(struct history *history);
