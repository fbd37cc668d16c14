// Writes the result of a study. The runs are in FOLDER/VARIANT/run-ROUND, so `compare` can also
// read any two variants.
#pragma once

#include "common/cli/options.h"
#include "controller/render/junit.h"

struct study_variant {
    const char *name;           // also its folder's
    const char *description;    // may be NULL
    struct option_list changes; // its section's lines, without secrets: "set = work_mem=64MB"
    bool has_before;
    bool has_own_steps; // its section has a "before" or a "prepare-sql"
};

// The first variant is the one that the others are measured against.
struct study_outline {
    const char *folder;
    const char *title;
    const char *description;        // may be NULL
    struct option_list prepare_sql; // that all variants have
    const char *decide;             // the key of a figure; NULL for the default
    size_t variant_count;
    const struct study_variant *variants;
    size_t rounds; // planned; a round that some variant lacks is left out, and named
    bool has_fresh_copies;
    struct option_list remade; // a sentence for each unsound run that was made again
};

// A warning if only some variants have a "before" command, or else NULL.
const char *study_warning_of_before(const struct study_outline *outline, struct arena *arena);

enum study_format {
    STUDY_TEXT,
    STUDY_MARKDOWN,
    STUDY_JSON,
    STUDY_JUNIT,
};

// Writes study.html, study.md, study.txt and study.json into the folder, and prints one of them.
// STUDY_JUNIT adds to `junit` instead. `is_sound` says whether every run that counted was.
bool study_report(const struct study_outline *outline, enum study_format format, FILE *out,
                  struct junit *junit, bool *is_sound, struct error *error);
