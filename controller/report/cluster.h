// The Citus cluster behind a run's endpoints, in its report and its result.
#pragma once

#include "controller/figures/summary.h"
#include "controller/render/document.h"

#include <jansson.h>

// Without a cluster, the report gets nothing, and the key `cluster` of the result is null.
void cluster_add_to_report(struct document *document, const struct summary *summary);
void cluster_add_to_result(json_t *root, const struct summary *summary);
