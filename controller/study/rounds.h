// Checks a study's variants against their servers, and makes the runs that it still lacks.
#pragma once

#include "common/base/exit_status.h"
#include "controller/study/progress.h"

// Returns STATUS_DONE once every run has finished, whether it was sound or not. With --dry-run, it
// returns STATUS_DONE once the checks have passed.
enum exit_status study_run_rounds(struct study_progress *progress, struct error *error);
