// Helpers for file descriptors, which both ends of the link use.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Waits until either descriptor (-1 for none) is readable. False at the deadline.
bool wait_readable(int fd, int other_fd, int64_t deadline_ns);
// A new descriptor that is readable while either of these (-1 for none) is, or -1 on failure.
int join_descriptors(int fd, int other_fd);
// Raises this process's limit on open files as far as it is allowed to, and returns the new limit.
uint64_t raise_descriptor_limit(void);
