// Reports on a failover: which other servers the run's connections moved to, and how many commits
// were lost.
#pragma once

#include "controller/render/document.h"
#include "controller/verdict/workload_rules.h"

// Adds the servers that the run moved to, and the lost commits. It adds nothing if the run had no
// outage and never changed servers.
void failover_add_to_report(struct document *document, const struct summary *summary);
// Like failover_add_to_report, but as short list items for the default text summary.
void failover_add_briefly(struct document *document, const struct summary *summary);
// Adds sentences on the longest outage: when it began, and how soon the throughput was back.
void failover_describe_recovery(const struct summary *summary, struct text *text);
// Whether the run had an outage or changed servers. The HTML report then opens with that.
bool failover_happened(const struct summary *summary);
// Adds the longest outage and the lost commits as large figures at the top of the page, with a box
// that says what happened.
void failover_add_to_head(struct document *document, const struct summary *summary);
// Adds the keys `moves` and `lost_commits` to result.json.
void failover_add_to_result(json_t *root, const struct summary *summary);
