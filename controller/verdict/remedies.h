// Chooses the remedy for a finding on slowness. A rule can only guess at the cause, so its advice
// gives way when the diagnosis or the network explains what happened.
#pragma once

#include "controller/figures/summary.h"

// `guess` is a rule's general advice. Each of the next three functions returns it, unless the run's
// figures give a better explanation. It then returns a sentence that points to that explanation.
const char *remedy_for_slowness(const struct summary *summary, const char *guess);
// Use this where `guess` advises more connections. Behind a pooler those would only queue, so the
// advice becomes to enlarge the pooler's pool.
const char *remedy_for_queue(const struct summary *summary, const char *guess);
const char *remedy_for_stalls(const struct summary *summary, const char *guess);
// Whether the remedy is just the sentence that refers the reader to the diagnosis.
bool remedy_is_in_diagnosis(const char *remedy);
