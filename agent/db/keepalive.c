// Turns on TCP keepalives at the server's end of a connection. By default the server waits two
// hours for a client whose host has disappeared, and the session keeps its locks for all that time.
#include "agent/db/connection.h"
#include "keepalive.sql.h"

bool connection_ask_for_keepalives(struct db *db, int64_t deadline_ns, struct db_error *error)
{
    const char *options = PQoptions(db->pg);
    // If the server rejects these settings, the connection is still usable.
    return db->is_local ||
           db_query(db, KEEPALIVE_SQL_SET,
                    DB_VALUES(db_int4(db_announced_pid(db)), db_text(options ? options : "")),
                    deadline_ns, error) ||
           (!db_is_broken(db) && !db_met_conflict(error));
}
