// A run's progress in Prometheus's text format. docs/monitoring.md lists the metrics.
#pragma once

#include "common/base/text.h"
#include "controller/live/run_progress.h"

#define METRICS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

void metrics_write(const struct run_progress *progress, struct text *out);
