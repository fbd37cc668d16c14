// What a reader of a comparison should know besides its figures. Both sides must be loaded.
#pragma once

#include "controller/compare/comparison.h"

// Fills in the circumstances that differ between the first runs of the two sides.
void circumstances_compare(struct comparison *comparison);
// Fills in the warnings.
void circumstances_warn(struct comparison *comparison);
