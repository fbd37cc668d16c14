// Telling the user which hosts a job could not use, and why.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Logs "NAME CLAUSE" for each host whose clause is not NULL, as an error or else as a warning.
// Hosts with the same clause share one message, as in "a, b and c did not start: ...".
void start_failures_log(const char *const *names, const char *const *clauses, size_t count,
                        bool is_error);
