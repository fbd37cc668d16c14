// report.html: one run as a page that opens offline.
#pragma once

#include "controller/figures/summary.h"

#include <stdio.h>

// `summary` is finished and `folder` holds its journal. False if that cannot be opened; the caller
// checks the stream for errors. Any thread may call it.
bool html_write_report(const struct summary *summary, const char *folder, FILE *out,
                       struct error *error);
