// Checks the settings of a run of scripts against the limits of bounds.h.
#include "common/base/bounds.h"
#include "common/base/text.h"
#include "common/measure/catalog.h"
#include "common/script/script.h"

#include <string.h>

const char *const script_protocol_names[] = {"simple", "extended", "prepared", NULL};

bool script_check_settings(const Pb__ScriptSettings *settings, struct error *error)
{
    if (!error_unless_between(error, "the number of scripts", (int64_t)settings->n_scripts, 1,
                              MAX_TRANSACTION_TYPES) ||
        !error_unless_between(error, "the number of defined variables",
                              (int64_t)settings->n_defines, 0, MAX_SCRIPT_VARIABLES) ||
        !error_unless_between(error, "the number of data sets", (int64_t)settings->n_data, 0,
                              MAX_DATA_SETS) ||
        !error_unless_between(error, "protocol", settings->protocol, PB__QUERY_PROTOCOL__SIMPLE,
                              PB__QUERY_PROTOCOL__PREPARED))
        return false;
    size_t bytes = 0;
    for (size_t i = 0; i < settings->n_defines; i++)
        bytes += strlen(settings->defines[i]->name) + strlen(settings->defines[i]->value);
    for (size_t i = 0; i < settings->n_scripts; i++) {
        const Pb__Script *script = settings->scripts[i];
        if (!error_unless_between(error, "the length of a script's name",
                                  (int64_t)strlen(script->origin), 0, MAX_SCRIPT_ORIGIN_BYTES))
            return false;
        bytes += script->text.len;
        if (bytes > MAX_SCRIPT_BYTES)
            return error_set(error,
                             "%s: the scripts and defined variables together exceed %s; shorten "
                             "them, or keep their data in a table",
                             script->origin, text_bytes(MAX_SCRIPT_BYTES).text);
    }
    return true;
}

bool script_check_workload(const Pb__Workload *workload, struct error *error)
{
    if (!catalog_check_workload(workload, error))
        return false;
    const Pb__Catalog *catalog = workload->catalog;
    if (!workload->script || strcmp(catalog->workload, SCRIPT_WORKLOAD) != 0 ||
        strcmp(catalog->unit, SCRIPT_UNIT) != 0)
        return error_set(error, "it is not a run of scripts");
    int64_t weights = 0, commands = 0, types = (int64_t)catalog->n_types;
    for (size_t type = 0; type < workload->n_deck; type++) {
        if (!error_unless_between(error, "a script's weight", workload->deck[type], 0,
                                  MAX_SCRIPT_WEIGHT))
            return false;
        weights += workload->deck[type];
    }
    for (size_t type = 0; type < catalog->n_types; type++)
        commands += (int64_t)catalog->types[type]->n_commands;
    return script_check_settings(workload->script, error) &&
           error_unless_between(error, "the number of scripts",
                                (int64_t)workload->script->n_scripts, types, types) &&
           error_unless_between(error, "the number of weights", (int64_t)workload->n_deck, types,
                                types) &&
           error_unless_between(error, "the sum of the weights", weights, 1,
                                types * MAX_SCRIPT_WEIGHT) &&
           error_unless_between(error, "the number of commands", commands, 0,
                                MAX_SCRIPT_COMMANDS) &&
           error_unless_between(error, "the number of clients", workload->units, 1,
                                MAX_CONNECTIONS);
}
