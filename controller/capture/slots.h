// Finds the places in a query's parse tree where a value can be replaced by a script's variable.
#pragma once

#include "controller/capture/analyser.h"

// Turns the query's literals and parameters into slots. On the way it notes the query's table and
// function, whether it writes, and any reason to leave it out.
void slots_take_all(struct analyser *analyser, json_t *root);
