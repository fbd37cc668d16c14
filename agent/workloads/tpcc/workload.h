// TPC-C, as the engine runs it.
#pragma once

#include "agent/engine/workload.h"

extern const struct workload tpcc_workload;
