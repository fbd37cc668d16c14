// The custom settings, such as app.user_id, that a session has made. Row-level security often
// depends on them. Any client may draw any script, so each later transaction of the session makes
// these settings again before it begins.
#pragma once

#include "controller/capture/capture.h"

struct custom_setting {
    const struct statement *statement;
    struct text value; // encoded as statement_cache_find encodes values
    char *names;       // what set_statements_lasting_names says of the two above
};

struct custom_settings {
    size_t count;
    struct custom_setting *items;
    size_t bytes; // the memory that all items use
};

// Remembers a statement that has a `setting_count`, in place of an earlier one for the same
// settings. It does nothing if all of them are local to the transaction.
void custom_settings_put(struct custom_settings *settings, const struct statement *statement,
                         const char *value, size_t value_bytes);
// Like capture_add_transaction, but puts the settings before the transaction's own statements,
// except those that the transaction begins by making itself.
void custom_settings_add_transaction(const struct custom_settings *settings,
                                     struct capture *capture, struct capture_group *group,
                                     const struct executed *executed, size_t count,
                                     const char *values, size_t values_end);
void custom_settings_clear(struct custom_settings *settings);
