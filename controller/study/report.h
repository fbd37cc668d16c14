// Writes the result of a study. The runs are in FOLDER/VARIANT/run-ROUND, so `compare` can also
// read any two variants.
#pragma once

#include "common/cli/options.h"
#include "controller/render/junit.h"

struct study_variant {
    const char *name;        // also the name of the variant's folder
    const char *description; // may be NULL
    // The variant's lines in the study's file, without secrets: "set = work_mem=64MB".
    struct option_list changes;
    bool has_before;
    bool has_own_steps; // the variant has a "before" or a "prepare-sql" of its own
};

// Describes a study for its report. The first variant is the baseline, with which the others are
// compared.
struct study_outline {
    const char *folder;
    const char *title;
    const char *description;        // may be NULL
    struct option_list prepare_sql; // the "prepare-sql" statements that all variants share
    const char *decide; // --decide: the figure that picks the winner; NULL for the default
    size_t variant_count;
    const struct study_variant *variants;
    size_t rounds; // as planned; the report leaves out, and names, any round that a variant lacks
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

// Writes study.html, study.md, study.txt and study.json into the study's folder, and prints the one
// that `format` names to `out`. With STUDY_JUNIT it adds test cases to `junit` instead of printing.
// It sets `is_sound` to whether all the compared runs were sound.
bool study_report(const struct study_outline *outline, enum study_format format, FILE *out,
                  struct junit *junit, bool *is_sound, struct error *error);
