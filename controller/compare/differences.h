// What a reader of a comparison should know besides its figures. Both sides must be loaded.
#pragma once

#include "controller/compare/comparison.h"

// Fills in the differences that differ between the first runs of the two sides.
void differences_compare(struct comparison *comparison);
// Fills in the warnings.
void differences_warn(struct comparison *comparison);
