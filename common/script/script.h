// pgbench scripts, parsed. A set never changes once made, so any thread may read it.
#pragma once

#include "common/base/error.h"
#include "common/base/memory.h"
#include "common/script/picker.h"
#include "run.pb-c.h"

// The names that the catalog gives this workload, and the unit by which a run of it is divided.
#define SCRIPT_WORKLOAD "script"
#define SCRIPT_UNIT "client"

enum script_store {
    SCRIPT_STORE_NOTHING,
    SCRIPT_STORE_GSET, // the last result, which must have exactly one row
    SCRIPT_STORE_ASET, // the last row of every result that has one
};

// Whether a command writes, judged by its keywords. A script's effect is the greatest among those
// of its commands.
enum script_effect {
    SCRIPT_READS,
    SCRIPT_MAY_WRITE, // not known: CALL, DO, EXECUTE, a function that is not known to be harmless
    SCRIPT_WRITES,    // a read-only transaction would refuse it
};

// An SQL command.
struct script_command {
    uint32_t number;        // in its script, from 0
    uint32_t number_in_set; // over all scripts, from 0
    uint32_t line;
    const char *text;         // for reports: as written, but printable
    const char *sql;          // with $1, $2, ...; NULL in the simple protocol
    uint32_t parameter_count; // 0 in the simple protocol
    enum script_store store;
    enum script_effect effect;
    bool may_commit;         // it may commit a transaction block that is open
    bool copies_with_client; // COPY with STDIN or STDOUT
    bool seeks_rows;         // it chooses rows by a condition, so finding none may spoil the result
};

struct script {
    const char *origin;
    const struct script_command *commands;
    uint32_t command_count;
    // With times_statements: the first line of each command and meta-command.
    const char *const *statements;
    uint32_t statement_count;
    enum script_effect effect;
    const struct script_instruction *instructions;
    const struct script_pick *picks_once;
    uint32_t pick_once_count;
};

struct script_data {
    const char *name;
    const uint32_t *slots; // of its columns' variables
    uint32_t column_count;
    bool is_picked;
    bool is_picked_once;
};

// The scripts of a run, which share their variables.
struct script_set {
    const struct script *scripts;
    uint32_t script_count;
    uint32_t command_count; // of all scripts
    Pb__QueryProtocol protocol;
    bool times_statements;
    struct script_data *data; // in the order of the settings
    uint32_t data_count;
    uint32_t id_lane;
    uint32_t id_lanes;
    struct script_names *names;
    struct arena arena;
};

// Keeps nothing of `settings`. An error in a script starts with "origin:line:column: ".
struct script_set *script_set_parse(const Pb__ScriptSettings *settings, struct error *error);
// NULL is fine.
void script_set_free(struct script_set *set);

enum {
    SCRIPT_MOST_WARNINGS = 20
};

// Returns warnings about mistakes that would silently spoil a result. Each starts with
// "origin:line: ", and the list ends with NULL. `scale_is_known` means that the user gave the
// scale, or that it was read from the database.
char **script_set_warnings(const struct script_set *set, bool scale_is_known, struct arena *arena);

struct script_builtin {
    const char *name;
    const char *pgbench_title;
    const char *description;
    const char *text;
};

// Ends with a NULL name. The first is the default.
extern const struct script_builtin script_builtins[];
// Finds a built-in script by its name, or by any unambiguous prefix of that.
const struct script_builtin *script_find_builtin(const char *prefix, struct error *error);

// As the options spell them, in the order of their enum and ending with NULL.
extern const char *const script_protocol_names[];

bool script_is_variable_name(const char *name);

// Checks the settings against the limits of bounds.h, without parsing the scripts.
bool script_check_settings(const Pb__ScriptSettings *settings, struct error *error);
// Calls catalog_check_workload and script_check_settings, and checks the scripts' weights and the
// number of clients.
bool script_check_workload(const Pb__Workload *workload, struct error *error);
