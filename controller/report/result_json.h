// result.json. docs/results.md defines its keys.
#pragma once

#include "common/cli/options.h"
#include "controller/figures/summary.h"

// With `rules`, it gains the key "requirements". The caller checks `out` for errors.
void result_json_write(const struct summary *summary, const struct option_list *rules, FILE *out);
