// The watched hosts in a run's report.
#pragma once

#include "controller/report/sections.h"

#include <jansson.h>

// Nothing if no host was watched.
void hosts_add_section(struct report *report);
// The key "hosts" of result.json.
void hosts_add_to_result(json_t *root, const struct summary *summary);
