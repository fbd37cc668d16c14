// Wall-clock times in result files.
#pragma once

#include "common/base/text.h"

// 2026-03-01T12:00:00.000000Z
struct short_text timestamp_text(int64_t unix_ns);
