// Time in nanoseconds. Deadlines and latencies use the monotonic clock; wall time only labels.
#pragma once

#include <stdint.h>
#include <time.h>

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)

int64_t clock_now_ns(void);
int64_t clock_unix_ns(void);
struct timespec clock_timespec(int64_t ns);
double clock_seconds(int64_t ns);
// Blocks the thread: not for fibers.
void clock_sleep_until(int64_t deadline_ns);
