#include "common/base/sqlstate.h"

#include "common/base/memory.h"

#include <string.h>

#define POOLER_REMEDY SQLSTATE_POOLER_REMEDY "pass --no-prepare"
#define OPTIONS_REMEDY "check options in --db, and PGOPTIONS"

enum {
    MAY_PASS = 1,
    OUTAGE = 2,
    ONLY_AT_LOGIN = 4,
    READ_ONLY = 8,
    REMOTE = 16,
};

// Each row matches a whole SQLSTATE or a prefix, such as a class in appendix A of PostgreSQL's
// manual. The first matching row is used.
static const struct sqlstate_row {
    const char *prefix;
    enum sqlstate_action action;
    unsigned flags;
    const char *remedy;
} rows[] = {
    {"08P01", SQLSTATE_RECONNECT, OUTAGE, NULL}, // protocol violation, or any error of a pooler
    {"08", SQLSTATE_RECONNECT, OUTAGE | REMOTE, NULL},       // connection exception
    {"0A", SQLSTATE_STOP, 0, NULL},                          // feature not supported
    {"22023", SQLSTATE_STOP, ONLY_AT_LOGIN, OPTIONS_REMEDY}, // a setting's value is invalid
    {"25006", SQLSTATE_RECONNECT, OUTAGE | READ_ONLY, NULL}, // a standby, or a fenced primary
    {"26000", SQLSTATE_STOP, 0, POOLER_REMEDY},              // no such prepared statement
    {"28P01", SQLSTATE_STOP, 0, "check the user and the password"},
    {"28", SQLSTATE_STOP, 0,
     "check the user in --db, and that the server's pg_hba.conf allows the agents"},
    {"3D", SQLSTATE_STOP, 0, "create it, or name another in --db"}, // no such database
    {"3F", SQLSTATE_STOP, 0, NULL},                                 // no such schema
    {"40001", SQLSTATE_RETRY, OUTAGE, NULL},                        // serialization failure
    {"40003", SQLSTATE_RECONNECT, 0, NULL},                         // completion unknown
    {"40P01", SQLSTATE_RETRY, OUTAGE, NULL},                        // deadlock
    {"42704", SQLSTATE_STOP, ONLY_AT_LOGIN, OPTIONS_REMEDY},        // no such setting
    {"42P05", SQLSTATE_STOP, 0, POOLER_REMEDY},                     // statement prepared twice
    {"42", SQLSTATE_STOP, 0, NULL}, // syntax, missing objects, permissions
    {"53300", SQLSTATE_FAIL, MAY_PASS | OUTAGE,
     "lower --connections, or raise max_connections or the CONNECTION LIMIT of the role or "
     "database"},
    {"53", SQLSTATE_FAIL, MAY_PASS, NULL},                         // lack of resources
    {"55", SQLSTATE_FAIL, MAY_PASS, NULL},                         // locks, objects in use
    {"57P", SQLSTATE_RECONNECT, MAY_PASS | OUTAGE | REMOTE, NULL}, // stopping or starting
    {"57", SQLSTATE_FAIL, MAY_PASS, NULL},                         // cancelled, timed out
};

static struct sqlstate_meaning look_up(const char *sqlstate, bool at_login)
{
    if (!*sqlstate)
        return (struct sqlstate_meaning){.action = SQLSTATE_RECONNECT, .comes_with_outage = true};
    for (const struct sqlstate_row *row = rows; row < rows + ARRAY_LENGTH(rows); row++) {
        if (strncmp(sqlstate, row->prefix, strlen(row->prefix)) == 0 &&
            (at_login || !(row->flags & ONLY_AT_LOGIN)))
            return (struct sqlstate_meaning){row->action,         row->flags & MAY_PASS,
                                             row->flags & OUTAGE, row->flags & READ_ONLY,
                                             row->flags & REMOTE, row->remedy};
    }
    return (struct sqlstate_meaning){.action = SQLSTATE_FAIL};
}

struct sqlstate_meaning sqlstate_meaning(const char *sqlstate)
{
    return look_up(sqlstate, false);
}

struct sqlstate_meaning sqlstate_meaning_at_login(const char *sqlstate)
{
    struct sqlstate_meaning meaning = look_up(sqlstate, true);
    if (meaning.action != SQLSTATE_STOP)
        meaning.action = SQLSTATE_RECONNECT;
    return meaning;
}
