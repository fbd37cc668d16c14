// Analyses the statements that change a session's settings.
#pragma once

#include "controller/capture/analyser.h"

// `node` is that of a SET or a RESET.
void set_statements_analyse(struct analyser *analyser, const json_t *node);
