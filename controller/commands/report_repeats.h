// orderstorm report on a folder of repeats: each run, and the figures that compare takes from them.
#pragma once

#include "controller/compare/side.h"
#include "controller/report/output.h"

// Prints a loaded side. STATUS_REJECTED if any run is unsound, left out or misses a given rule.
enum exit_status report_repeats(struct side *side, const struct output_settings *output,
                                struct error *error);
