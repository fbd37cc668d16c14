// Reports the CPU and disk use of the machines that --watch-host names.
#pragma once

#include "controller/report/sections.h"

#include <jansson.h>

// Adds the section on those machines, or nothing without --watch-host.
void hosts_add_section(struct report *report);
// Adds the key "hosts" to result.json.
void hosts_add_to_result(json_t *root, const struct summary *summary);
