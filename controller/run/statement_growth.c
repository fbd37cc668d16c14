#include "controller/run/statement_growth.h"

#include "common/base/message.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    KEPT_STATEMENTS = 20
};

static const Pb__StatementCounters *find(const Pb__Statements *reading, int64_t query_id)
{
    for (size_t i = 0; i < reading->n_statements; i++) {
        if (reading->statements[i]->query_id == query_id)
            return reading->statements[i];
    }
    return NULL;
}

// Subtracts the earlier counters from the later ones, in place. False if a counter fell, which
// means that it was reset.
static bool subtract(Pb__StatementCounters *now, const Pb__StatementCounters *before)
{
    now->execution_ms = fmax(now->execution_ms - before->execution_ms, 0);
    return !(__builtin_sub_overflow(now->calls, before->calls, &now->calls) ||
             __builtin_sub_overflow(now->rows, before->rows, &now->rows) ||
             __builtin_sub_overflow(now->blocks_hit, before->blocks_hit, &now->blocks_hit) ||
             __builtin_sub_overflow(now->blocks_read, before->blocks_read, &now->blocks_read) ||
             __builtin_sub_overflow(now->wal_bytes, before->wal_bytes, &now->wal_bytes));
}

static int longest_first(const void *left, const void *right)
{
    const Pb__StatementCounters *a = *(Pb__StatementCounters *const *)left;
    const Pb__StatementCounters *b = *(Pb__StatementCounters *const *)right;
    return (a->execution_ms < b->execution_ms) - (a->execution_ms > b->execution_ms);
}

// Whether pg_stat_statements was reset or evicted an entry, which may since have come back with too
// low a count. A reset for just one role or database shows only in entries that vanished or fell.
static bool lost_entries(const Pb__Statements *before, const Pb__Statements *after)
{
    if (before->reset_at_unix_us != after->reset_at_unix_us ||
        before->evictions != after->evictions)
        return true;
    for (size_t i = 0; i < before->n_statements; i++) {
        const Pb__StatementCounters *later = find(after, before->statements[i]->query_id);
        if (later ? later->calls < before->statements[i]->calls : !after->is_partial)
            return true;
    }
    return false;
}

Pb__Statements *statement_growth(const Pb__Statements *before, const Pb__Statements *after,
                                 struct arena *arena)
{
    if (lost_entries(before, after))
        return NULL;
    Pb__Statements *growth = message_new(arena, &pb__statements__descriptor);
    growth->statements = arena_new(arena, after->n_statements + 1, sizeof(Pb__StatementCounters *));
    for (size_t i = 0; i < after->n_statements; i++) {
        Pb__StatementCounters *grown = arena_new(arena, 1, sizeof *grown);
        *grown = *after->statements[i];
        const Pb__StatementCounters *earlier = find(before, grown->query_id);
        if ((earlier ? subtract(grown, earlier) : !before->is_partial) && grown->calls > 0 &&
            !grown->is_own)
            growth->statements[growth->n_statements++] = grown;
    }
    qsort(growth->statements, growth->n_statements, sizeof(Pb__StatementCounters *), longest_first);
    growth->n_statements = MIN(growth->n_statements, KEPT_STATEMENTS);
    return growth;
}
