// Chooses the remedy for a finding on slowness. A rule can only guess at the cause, so its advice
// gives way when the diagnosis or the network explains what happened.
#pragma once

#include "controller/figures/summary.h"

// Each returns `guess`, or a sentence that points to the better explanation.
const char *remedy_for_slowness(const struct summary *summary, const char *guess);
// For a `guess` that advises more connections, which is no remedy behind a pooler.
const char *remedy_for_queue(const struct summary *summary, const char *guess);
const char *remedy_for_stalls(const struct summary *summary, const char *guess);
// Whether that remedy does nothing but point to the diagnosis.
bool remedy_is_in_diagnosis(const char *remedy);
