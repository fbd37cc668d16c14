// Compares a study's variants round by round. Only the files that write the study's result use
// this.
#pragma once

#include "controller/compare/conclusion.h"
#include "controller/compare/differences.h"
#include "controller/compare/wording.h"
#include "controller/study/report.h"

#define SMALLEST_CHANGE_TO_DETECT 0.05

struct study_findings {
    const struct study_outline *outline;
    size_t count;       // the number of variants
    struct side *sides; // one for each variant, with its runs from the rounds in `rounds`
    size_t round_count;
    size_t *rounds; // the numbers of the rounds that every variant finished
    struct contest contest;
    struct conclusion conclusion;
    // How many rounds would detect a change of SMALLEST_CHANGE_TO_DETECT. This is 0 if that is
    // unknown, or if a variant has already won.
    size_t repeats_needed;
    const char *missed_rules; // sentences on the variants that missed a --require rule; or NULL
    size_t warning_count;
    const char **warnings;
    struct arena arena;
};

// Reads the study's runs and compares the variants, into zeroed findings. Call study_findings_fini
// afterwards, also after failure.
bool study_findings_make(struct study_findings *findings, const struct study_outline *outline,
                         struct error *error);
void study_findings_fini(struct study_findings *findings);

// Sets `*list` to the ways in which this variant's settings, server and data differed from the
// first variant's, and returns their number. The list lives in the arena.
size_t study_differences(const struct study_findings *findings, size_t variant,
                         struct setting_difference **list, struct arena *arena);

void study_write_document(const struct study_findings *findings, enum document_format format,
                          FILE *out);
void study_add_cases(const struct study_findings *findings, struct junit *junit);
