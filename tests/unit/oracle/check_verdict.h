// Holds what is concluded of a whole run to what happened in it.
#pragma once

#include "controller/verdict/verdict.h"
#include "tests/unit/oracle/ledger.h"
#include "tests/unit/oracle/truth.h"

// The verdict must be that of the run's own measured interval.
void check_verdict(struct ledger *ledger, const struct true_span *interval,
                   const struct verdict *verdict);
