// The results under a folder, in order of their start. It reads each result.json and the first
// record of each journal, so the length of the runs does not matter.
#pragma once

#include "controller/compare/differences.h"
#include "controller/verdict/workload_rules.h"

// Its texts are printable, but need escaping for markup.
struct past_result {
    const char *name; // its path below the folder
    int64_t started_unix_ns;
    double length_s;             // with its warm-up
    const char *skipped_because; // a clause; NULL for a result that was read
    bool is_redundant;           // it is skipped, but no run is missing for that

    const struct workload_rules *workload;
    bool simulated;
    bool is_window;
    const char *command;
    const char *series;      // the folder that holds it, if it is named as a repeat; or NULL
    const char *unsoundness; // a clause; NULL if it is sound
    json_t *tags;
    double rate; // of the headline, in its own unit
    double rate_resolution;
    Pb__Catalog *catalog; // as far as result.json tells it
    json_t *figures;      // the listed ones by their keys, as put_figure writes them
    Pb__Header *header;   // NULL without a journal
    // From the result before it, apart from drift.
    size_t changed_count;
    struct setting_difference *changed;
};

struct history {
    const char *name; // the path as given, made printable
    size_t count;
    size_t skipped_count;
    struct past_result *results; // those that were read, and then the skipped ones
    struct past_result *skipped;
    struct arena arena;
};

// Fills a zeroed history. False if no result could be read. Call history_fini in either case.
bool history_load(struct history *history, const char *path, struct error *error);
void history_fini(struct history *history);
