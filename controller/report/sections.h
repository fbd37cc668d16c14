// The parts of the summary that a person reads, as text or Markdown. For this folder only.
#pragma once

#include "common/cli/options.h"
#include "common/tpcc/tpcc.h"
#include "controller/figures/summary.h"
#include "controller/render/document.h"

// The throughput, the verdict in two words, and what was run.
void sections_headline(struct document *document, const struct summary *summary);
// Latencies and outcomes for each transaction, and the work that they leave out.
void sections_transactions(struct document *document, const struct summary *summary);
// Outages, errors, endpoints and agents.
void sections_fleet(struct document *document, const struct summary *summary);
// The findings that did not pass, the user's rules and the disclaimer.
void sections_verdict(struct document *document, const struct summary *summary,
                      const struct option_list *rules);
