// Checks a study's variants against their servers, and makes the runs that it still lacks.
#pragma once

#include "common/base/exit_status.h"
#include "controller/study/progress.h"

// STATUS_DONE once every run has finished, sound or not; in a dry run, once the checks passed.
enum exit_status study_run_rounds(struct study_progress *progress, struct error *error);
