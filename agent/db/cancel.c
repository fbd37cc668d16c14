#include "agent/db/cancel.h"

#include "agent/db/classify.h"
#include "agent/db/connection.h"
#include "agent/db/tcp.h"
#include "agent/runtime/offload.h"
#include "common/base/clock.h"
#include "common/base/memory.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/param.h>

// Cancel requests are repeated, because one has no effect if it arrives between two statements of a
// batch, or while the client is waiting in a pooler's queue.
#define REPEAT_REQUEST_NS (100 * NS_PER_MS)

// The statement's connection is kept open for two reasons. A pooler forwards a cancel request only
// for a client that is still connected, and the statement's answer is the only sign that it has
// ended.
struct abandoned_statement {
    struct abandoned_statement *next;
    PGconn *pg;
    int64_t deadline_ns;
    bool has_ended;
};

void db_hand_over_abandoned(struct db *db, struct abandoned_statements *list)
{
    if (!db || !db->abandoned)
        return;
    struct abandoned_statement *statement = memory_new(1, sizeof *statement);
    statement->pg = db->abandoned;
    db->abandoned = NULL;
    statement->next = atomic_exchange(&list->first, statement);
}

static void request_cancellation(void *cancel)
{
    char ignored[256];
    PQcancel(cancel, ignored, sizeof(ignored));
}

static void free_cancel(void *cancel)
{
    PQfreeCancel(cancel);
}

// Discards the results that have arrived, and returns whether the server has finished. One error
// does not prove that: it skips statements only up to the next Sync, and more may follow.
static bool is_answered(PGconn *pg)
{
    while (PQstatus(pg) == CONNECTION_OK && !PQisBusy(pg)) {
        PGresult *result = PQgetResult(pg);
        ExecStatusType status = PQresultStatus(result);
        bool is_copy =
            status == PGRES_COPY_IN || status == PGRES_COPY_OUT || status == PGRES_COPY_BOTH;
        bool ends_session = result && classify_ends_session(result);
        PQclear(result);
        if (is_copy || ends_session || PQtransactionStatus(pg) != PQTRANS_ACTIVE)
            return true;
    }
    return false;
}

static void cancel_until_ended(void *context)
{
    struct abandoned_statement *statement = context;
    PGconn *pg = statement->pg;
    struct watch *watch = watch_new();
    int64_t request_ns = 0;
    while (PQconsumeInput(pg) && PQsocket(pg) >= 0) {
        statement->has_ended = is_answered(pg);
        // If the network is dropping this connection's packets, it would drop a cancel request too.
        if (statement->has_ended || clock_now_ns() >= statement->deadline_ns ||
            socket_is_unacknowledged(PQsocket(pg)))
            break;
        if (clock_now_ns() >= request_ns) {
            PGcancel *cancel = PQgetCancel(pg);
            if (offload(request_cancellation, free_cancel, cancel, statement->deadline_ns) ==
                WAIT_OK)
                PQfreeCancel(cancel);
            request_ns = clock_now_ns() + REPEAT_REQUEST_NS;
        }
        if (watch_wait(watch, PQsocket(pg), WATCH_READ, MIN(request_ns, statement->deadline_ns)) ==
            WAIT_CANCELLED)
            break;
    }
    watch_free(watch);
    PQfinish(pg);
}

uint32_t db_cancel_abandoned(struct abandoned_statements *list, int64_t deadline_ns)
{
    struct abandoned_statement *first = atomic_exchange(&list->first, NULL);
    if (!first)
        return 0;
    bool was_cancelled = fiber_uncancel();
    struct fiber_group fibers = {0};
    for (struct abandoned_statement *each = first; each; each = each->next) {
        each->deadline_ns = deadline_ns;
        fiber_group_start(&fibers, cancel_until_ended, each);
    }
    fiber_group_join(&fibers, NO_DEADLINE); // each fiber ends by the deadline on its own
    if (was_cancelled)
        fiber_cancel(fiber_current());

    uint32_t remaining = 0;
    while (first) {
        struct abandoned_statement *next = first->next;
        remaining += !first->has_ended;
        free(first);
        first = next;
    }
    return remaining;
}
