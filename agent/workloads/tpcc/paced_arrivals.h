// TPC-C's own arrival process. Each terminal spends a keying time, submits a transaction, waits for
// the response, and then spends a think time (5.2.2). A Delivery is only queued, so its terminal
// does not wait for it to run (2.7.2.1).
#pragma once

#include "agent/engine/arrivals.h"
#include "agent/workloads/tpcc/terminal.h"

// Both arguments must outlive the arrivals. The terminals must have keying and think times.
struct arrivals *paced_arrivals_new(struct terminals *terminals, struct recorder *recorder);
