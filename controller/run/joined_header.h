// Makes the header of a run of several groups out of those that they would have alone.
#pragma once

#include "controller/run/testbed.h"

// `parts` holds the header that each group would have alone. The returned header points into those,
// so they must outlive it.
Pb__Header *joined_header_plan(const struct testbed *testbed, const struct run_settings *settings,
                               Pb__Header *const *parts, struct arena *arena);
