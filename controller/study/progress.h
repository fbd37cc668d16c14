// Records in study.progress.json which runs of a study have finished, so that the study can resume.
#pragma once

#include "controller/series/resume.h"
#include "controller/study/plan.h"

struct study_progress {
    struct study_plan *plan;
    const char *token;   // marks the study's copies of the database
    uint64_t first_seed; // each later round takes the next number
    struct series_folder folder;
    json_t *unsound; // maps the path of each run that is to be made again to the reason
    bool is_saved;
    struct arena arena;
};

// Begins a study, or resumes the one in the plan's folder. It refuses to resume if the finished
// runs had other settings. If more rounds have finished than the plan asks for, it raises the
// plan's rounds. Unsound runs are marked to be run again. Call study_progress_close afterwards,
// also after failure.
bool study_progress_open(struct study_progress *progress, struct study_plan *plan,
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
// Renames the folder of each run that does not count as finished, and saves. It deletes nothing.
bool study_set_runs_aside(struct study_progress *progress, struct error *error);
// A sentence for each unsound run that was ever set aside.
struct option_list study_remade_runs(struct study_progress *progress);
