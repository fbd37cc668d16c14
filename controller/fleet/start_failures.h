// Telling the user which hosts a job could not use, and why.
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct absent_host {
    const char *name;
    const char *cause; // a clause, perhaps followed by indented lines of the host's output
};

// Logs "NAME CAUSE" for each host, as an error or else as a warning.
// Hosts with the same cause share one message, as in "a, b and c did not start: ...".
void start_failures_log(const struct absent_host *hosts, size_t count, bool is_error);
