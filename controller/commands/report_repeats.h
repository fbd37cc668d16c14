// `orderstorm report` on a folder that `run --repeat` made. It shows each run, and the figures of
// all runs together as `compare` would use them.
#pragma once

#include "controller/compare/side.h"
#include "controller/report/output.h"

// Prints the report on the repeated runs that side_load has read. Returns STATUS_REJECTED if any
// run is unsound, was left out as unfinished, or misses a --require rule in `output`.
enum exit_status report_repeats(struct side *side, const struct output_settings *output,
                                struct error *error);
