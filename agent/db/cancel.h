// Cancels statements that the server is still running although we have stopped waiting for them.
// Closing the socket is not enough: the server notices that only when it sends its answer, and by
// then it may have committed.
#pragma once

#include "agent/db/db.h"

// A list of such statements. Initialise it with {0}. Any thread may add to it.
struct abandoned_statements {
    struct abandoned_statement *_Atomic first;
};

// If `db` gave up waiting for a statement, moves that statement to the list. Call it before
// db_close. It does not wait, and `db` may be NULL.
void db_hand_over_abandoned(struct db *db, struct abandoned_statements *list);
// Cancels them all and waits until they have ended, even in a fiber that is cancelled. Empties the
// list, and returns how many were not seen to end by the deadline.
uint32_t db_cancel_abandoned(struct abandoned_statements *list, int64_t deadline_ns);
