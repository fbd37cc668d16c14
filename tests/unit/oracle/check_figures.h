// Holds the table of figures, and rules on them, to the truth.
#pragma once

#include "controller/verdict/verdict.h"
#include "tests/unit/oracle/ledger.h"
#include "tests/unit/oracle/truth.h"

// Checks every figure of the span. With the verdict of a summary whose measured span it is, it also
// tries rules with limits around the truth; otherwise `verdict` is NULL.
void check_figures(struct ledger *ledger, const struct true_span *truth, const struct span *span,
                   const struct verdict *verdict);
