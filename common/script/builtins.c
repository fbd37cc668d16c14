// The three scripts that pgbench has built in, for the tables that `pgbench -i` makes. The order of
// the calls to random() matters, because it decides which rows a given seed touches.
#include "common/script/script.h"

#include <string.h>

#define DRAW_ACCOUNT "\\set aid random(1, :scale * 100000)\n"
#define DRAW_TRANSFER                                 \
    DRAW_ACCOUNT "\\set bid random(1, :scale)\n"      \
                 "\\set tid random(1, :scale * 10)\n" \
                 "\\set delta random(-5000, 5000)\n"
#define READ_ACCOUNT "SELECT abalance FROM pgbench_accounts WHERE aid = :aid;\n"
#define CHANGE_ACCOUNT \
    "UPDATE pgbench_accounts SET abalance = abalance + :delta WHERE aid = :aid;\n"
#define CHANGE_TELLER "UPDATE pgbench_tellers SET tbalance = tbalance + :delta WHERE tid = :tid;\n"
#define CHANGE_BRANCH "UPDATE pgbench_branches SET bbalance = bbalance + :delta WHERE bid = :bid;\n"
#define ADD_HISTORY                                               \
    "INSERT INTO pgbench_history (tid, bid, aid, delta, mtime)\n" \
    "    VALUES (:tid, :bid, :aid, :delta, CURRENT_TIMESTAMP);\n"

const struct script_builtin script_builtins[] = {
    {"tpcb-like", "<builtin: TPC-B (sort of)>",
     "changes an account, a teller and a branch, and adds to the history",
     DRAW_TRANSFER "BEGIN;\n" CHANGE_ACCOUNT READ_ACCOUNT CHANGE_TELLER CHANGE_BRANCH ADD_HISTORY
                   "COMMIT;\n"},
    {"simple-update", "<builtin: simple update>", "changes an account and adds to the history",
     DRAW_TRANSFER "BEGIN;\n" CHANGE_ACCOUNT READ_ACCOUNT ADD_HISTORY "COMMIT;\n"},
    {"select-only", "<builtin: select only>", "reads one account", DRAW_ACCOUNT READ_ACCOUNT},
    {0},
};

const struct script_builtin *script_find_builtin(const char *prefix, struct error *error)
{
    const struct script_builtin *found = NULL;
    size_t matches = 0;
    for (const struct script_builtin *builtin = script_builtins; builtin->name; builtin++) {
        if (!strncmp(builtin->name, prefix, strlen(prefix))) {
            found = builtin;
            matches++;
        }
    }
    if (matches == 1)
        return found;
    error_set(error, "\"%.60s\" names %s built-in script; choose %s, %s or %s", prefix,
              matches ? "more than one" : "no", script_builtins[0].name, script_builtins[1].name,
              script_builtins[2].name);
    return NULL;
}
