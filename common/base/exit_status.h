// The exit statuses of both programs. Scripts depend on them.
#pragma once

enum exit_status {
    STATUS_DONE = 0,
    STATUS_FAILED = 1,          // could not do it
    STATUS_USAGE = 2,           // wrong usage
    STATUS_REJECTED = 3,        // finished, but the verdict, a check or a rule failed
    STATUS_PGBENCH_ABORTED = 2, // under the name pgbench, where wrong usage is STATUS_FAILED
    STATUS_INTERRUPTED = 130,
};
