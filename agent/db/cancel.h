// Statements that the server still works on although their fiber gave up. Closing the socket does
// not stop them: the server notices only when it answers, by which time it may have committed.
#pragma once

#include "agent/db/db.h"

// Starts as {0}. Any thread may add to it.
struct abandoned_statements {
    struct abandoned_statement *_Atomic first;
};

// Call it before db_close. Takes over the statement that `db` gave up waiting for, if there is one.
// Does not wait. A NULL `db` is fine.
void db_hand_over_abandoned(struct db *db, struct abandoned_statements *list);
// Cancels them all and waits until they have ended, even in a fiber that is cancelled. Empties the
// list, and returns how many were not seen to end by the deadline.
uint32_t db_cancel_abandoned(struct abandoned_statements *list, int64_t deadline_ns);
