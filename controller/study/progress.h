// Records in study.progress.json which runs of a study have finished, so that the study can resume.
#pragma once

#include "controller/series/resume.h"
#include "controller/study/plan.h"

struct study_progress {
    struct study_plan *plan;
    const char *token; // an identifier that tells this study's database copies from other databases
    uint64_t first_seed; // the seed of the first round; each later round adds 1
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
// Unlocks the study's folder, and removes it if it is new and nothing was saved in it.
void study_progress_close(struct study_progress *progress);

// Returns the path of a run's result folder. `round` counts from 0, but the folders are named
// run-1, run-2 and so on.
const char *study_run_path(struct study_progress *progress, size_t variant, size_t round);
bool study_run_is_finished(struct study_progress *progress, size_t variant, size_t round);
// Whether this finished run was sound and met its --require rules.
bool study_run_passed(const struct study_progress *progress, size_t variant, size_t round);
bool study_note_run(struct study_progress *progress, size_t variant, size_t round, bool passed,
                    struct error *error);
// Records the addresses of the servers that the variant runs against. Returns false if its finished
// runs used other addresses.
bool study_note_database(struct study_progress *progress, size_t variant, const char *addresses,
                         struct error *error);
// Renames the folder of each run that is unfinished or must be run again, to make room for the new
// attempt, and saves the progress file. It deletes nothing.
bool study_set_runs_aside(struct study_progress *progress, struct error *error);
// Returns a sentence for each unsound run whose folder study_set_runs_aside has renamed, in this or
// an earlier attempt at the study.
struct option_list study_remade_runs(struct study_progress *progress);
