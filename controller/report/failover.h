// What a failover leaves in a result: the servers that the run moved to, and the commits lost.
#pragma once

#include "controller/render/document.h"
#include "controller/verdict/workload_rules.h"

// Nothing for a run without an outage or a move.
void failover_add_to_report(struct document *document, const struct summary *summary);
// The same for the default summary, as items of a list.
void failover_add_briefly(struct document *document, const struct summary *summary);
// Adds sentences on the longest outage: when it began, and how soon the throughput was back.
void failover_describe_recovery(const struct summary *summary, struct text *text);
// Whether the run had an outage or a move, which its page then opens with.
bool failover_happened(const struct summary *summary);
// The tiles of the longest outage and the lost commits, and a banner that says what happened.
void failover_add_to_head(struct document *document, const struct summary *summary);
// The keys `moves` and `lost_commits`.
void failover_add_to_result(json_t *root, const struct summary *summary);
