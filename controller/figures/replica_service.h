// How each replica served the reads that were routed to it: over the whole run, or over a window.
#pragma once

#include "common/measure/interval.h"
#include "journal.pb-c.h"

// One replica's totals. Initialise it with {0}.
struct replica_account {
    uint64_t cancelled;
    uint64_t diverted;
    uint64_t lost_connections;
    int64_t down_ns;
    int64_t longest_silence_ns; // the longest time in which reads waited and none was answered
    int64_t silence_ns;         // the length of such a silence that is still going on
};

// `accounts` has an entry for each of the header's replicas.
void replica_accounts_add_second(struct replica_account *accounts, const Pb__Header *header,
                                 const Pb__Interval *interval);
