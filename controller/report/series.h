// The files with a line for each second of a run, made by reading the folder's journal again. They
// hold no text from users, agents or servers. The caller checks `out` for errors.
#pragma once

#include "controller/figures/summary.h"

#include <stdio.h>

// intervals.csv: everything that ended in each second.
bool series_write_csv(const struct summary *summary, const char *folder, FILE *out,
                      struct error *error);
// latency.hlog: the measured latencies, in HdrHistogram's interval log format.
bool series_write_hlog(const struct summary *summary, const char *folder, FILE *out,
                       struct error *error);
