// Tells a cut from an outage or a stall of the database. In a cut, one host could not use an
// endpoint for a second or more, while other hosts could, or while that host alone was also cut off
// from the controller. For outages.c.
#pragma once

#include "controller/figures/outages.h"

// Sets outages->cuts, in time order, and marks the reports that belong to them.
void cuts_find(struct outages *outages, int64_t run_end_ns);
// Whether a time without any commit says nothing about the database: it lies in a cut, and the
// other hosts had too little work to show that they waited too.
bool cuts_explain_gap(const struct outages *outages, struct outage_report gap);
