// Tells a network partition of one client host, called a cut, from an outage or a stall of the
// database. In a cut, one host could not use an endpoint for a second or more. Meanwhile either the
// other hosts could, or that host alone also lost contact with the controller. Only outages.c uses
// this.
#pragma once

#include "controller/figures/outages.h"

// Finds the network partitions of single hosts and stores them in outages->cuts, in time order. It
// sets `is_cut` in each agent's report of an outage or a stall that such a partition explains.
void cuts_find(struct outages *outages, int64_t run_end_ns);
// Whether a gap without commits is explained by a cut, and so is no stall of the database. That is
// so if it lies within a cut and the other hosts had too little work for their silence to mean
// anything.
bool cuts_explain_gap(const struct outages *outages, struct outage_report gap);
