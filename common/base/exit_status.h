// The exit statuses of both programs. Scripts depend on them.
#pragma once

enum exit_status {
    STATUS_DONE = 0,
    STATUS_FAILED = 1,          // the command could not do its work
    STATUS_USAGE = 2,           // wrong usage
    STATUS_REJECTED = 3,        // finished, but the verdict, a check or a rule failed
    STATUS_PGBENCH_ABORTED = 2, // when run as pgbench, whose wrong usage exits with 1 instead
    STATUS_INTERRUPTED = 130,
};
