// A study's folder, held by one process at a time, and what resuming needs: progress.json there.
#pragma once

#include "controller/journal/folder.h"
#include "controller/study/plan.h"

#include <jansson.h>

struct study_progress {
    const struct study_plan *plan;
    const char *token;   // marks the study's copies of the database
    uint64_t first_seed; // each later round takes the next number
    json_t *root;
    struct folder folder;
    int lock_fd;
    bool is_saved;
    struct arena arena;
};

// Begins a study or takes up the one in the plan's folder, and refuses one whose runs had other
// settings. Call study_progress_close afterwards, also after failure.
bool study_progress_open(struct study_progress *progress, const struct study_plan *plan,
                         struct error *error);
bool study_progress_save(struct study_progress *progress, struct error *error);
// Removes the folder again if it was made and never saved to.
void study_progress_close(struct study_progress *progress);

// Rounds count from 0 here, and from 1 in folders' names.
const char *study_run_path(struct study_progress *progress, size_t variant, size_t round);
bool study_run_is_finished(struct study_progress *progress, size_t variant, size_t round);
// For a finished run: whether it was sound and met its rules.
bool study_run_passed(const struct study_progress *progress, size_t variant, size_t round);
bool study_note_run(struct study_progress *progress, size_t variant, size_t round, bool passed,
                    struct error *error);
// False if the variant's earlier runs went to other addresses.
bool study_note_database(struct study_progress *progress, size_t variant, const char *addresses,
                         struct error *error);
// Moves the folder of any run that did not finish to FOLDER/.unfinished, replacing an older one.
bool study_set_aside_unfinished(struct study_progress *progress, struct error *error);
