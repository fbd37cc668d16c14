// The CPU and disk counters of the machine that the agent runs on.
#pragma once

#include "common/base/error.h"
#include "host.pb-c.h"

// Fills every field of the sample except `host`. It reads only /proc and /sys, and so does not
// block.
bool host_counters_read(Pb__HostSample *sample, struct error *error);
