#include "agent/server/path.h"

#include "agent/db/rows.h"
#include "agent/server/cluster.h"
#include "common/base/clock.h"
#include "common/base/message.h"
#include "path.sql.h"

#include <sys/param.h>

// Sampling stops as soon as one round trip is this short.
#define NEARBY_NS (300 * NS_PER_US)
#define SAMPLING_NS (60 * NS_PER_MS)

enum {
    FEWEST_SAMPLES = 3,
    MOST_SAMPLES = 30,
};

// Returns the shortest of several round trips, because load can only make one longer. It times a
// query, which passes through any pooler or proxy. TCP's own estimate would measure only the way to
// the first of those.
static int64_t shortest_round_trip_ns(struct db_task *task)
{
    int64_t shortest_ns = INT64_MAX, until_ns = clock_now_ns() + SAMPLING_NS;
    for (int samples = 0; samples < MOST_SAMPLES && shortest_ns > NEARBY_NS &&
                          (samples < FEWEST_SAMPLES || clock_now_ns() < until_ns);
         samples++) {
        int64_t sent_ns = clock_now_ns();
        if (!db_task_script(task, DB_SQL_BACKEND_PID))
            return 0;
        shortest_ns = MIN(shortest_ns, clock_now_ns() - sent_ns);
    }
    return shortest_ns;
}

Pb__Path *path_measure(struct db_task *task)
{
    Pb__Path *path = message_new(&task->arena, &pb__path__descriptor);
    path->address = db_peer_address(task->db, &task->arena);
    path->round_trip_ns = shortest_round_trip_ns(task);
    return path;
}

Pb__Path *path_trace(struct db_task *task)
{
    Pb__Path *path = path_measure(task);
    const struct db_rows *rows = db_task_query(task, PATH_SQL_SERVER, DB_NO_VALUES);
    if (rows) {
        path->database = arena_text(&task->arena, db_get_text(rows, 0, 0));
        path->started_at_unix_us = db_get_timestamp(rows, 0, 1);
        path->in_recovery = db_get_bool(rows, 0, 2);
    }
    rows = db_task_query(task, PATH_SQL_SYSTEM, DB_NO_VALUES);
    path->system_identifier = rows ? db_get_int(rows, 0, 0) : 0;
    path->cluster = cluster_describe(task);
    return db_is_broken(task->db) ? NULL : path;
}
