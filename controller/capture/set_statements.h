// Analyses the statements that change a session's settings.
#pragma once

#include "controller/capture/analyser.h"

// `node` is that of a SET or a RESET.
void set_statements_analyse(struct analyser *analyser, const json_t *node);
// Recognises a SELECT that only calls set_config() for the session. Returns true if the analysis is
// complete, and false if the SELECT's values have yet to become slots.
bool set_statements_analyse_select(struct analyser *analyser, const json_t *node);
