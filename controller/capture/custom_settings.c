#include "controller/capture/custom_settings.h"

#include "controller/capture/set_statements.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static size_t size_of_setting(const struct custom_setting *setting)
{
    return sizeof *setting + setting->value.length + strlen(setting->names);
}

static void free_setting(struct custom_setting *setting)
{
    free(setting->value.bytes);
    free(setting->names);
}

void custom_settings_put(struct custom_settings *settings, const struct statement *statement,
                         const char *value, size_t value_bytes)
{
    struct custom_setting latest = {statement,
                                    .names = set_statements_lasting_names(statement, value)};
    if (!latest.names)
        return;
    text_add_bytes(&latest.value, value_bytes > 0 ? value : "", value_bytes);
    // The latest statement goes last, because an earlier one may make its setting among others.
    size_t kept = 0;
    for (size_t i = 0; i < settings->count; i++) {
        if (strcasecmp(settings->items[i].names, latest.names) != 0) {
            settings->items[kept++] = settings->items[i];
            continue;
        }
        settings->bytes -= size_of_setting(&settings->items[i]);
        free_setting(&settings->items[i]);
    }
    settings->count = kept + 1;
    settings->items = memory_resize(settings->items, settings->count, sizeof *settings->items);
    settings->items[kept] = latest;
    settings->bytes += size_of_setting(&latest);
}

// Whether a transaction makes the same settings itself, before it does anything else.
static bool is_made_again(const struct custom_setting *setting, const struct executed *executed,
                          size_t count, const char *values)
{
    bool is_same = false;
    for (size_t i = executed->statement->kind == STATEMENT_BEGIN;
         !is_same && i < count && executed[i].statement->setting_count > 0; i++) {
        char *names = set_statements_lasting_names(executed[i].statement,
                                                   values ? values + executed[i].values_start : "");
        is_same = names && !strcasecmp(names, setting->names);
        free(names);
    }
    return is_same;
}

void custom_settings_add_transaction(const struct custom_settings *settings,
                                     struct capture *capture, struct capture_group *group,
                                     const struct executed *executed, size_t count,
                                     const char *values, size_t values_end)
{
    if (settings->count == 0) {
        capture_add_transaction(capture, group, executed, count, values, values_end);
        return;
    }
    if (settings->count + count > LONGEST_TRANSACTION_STATEMENTS) {
        capture_omit(capture, OMITTED_LONG, (struct capture_count){1, count});
        return;
    }
    struct executed *joined = memory_new(settings->count + count, sizeof *joined);
    struct text joined_values = {0};
    size_t added = 0;
    for (size_t i = 0; i < settings->count; i++) {
        const struct custom_setting *setting = &settings->items[i];
        if (is_made_again(setting, executed, count, values))
            continue;
        joined[added++] =
            (struct executed){setting->statement, .values_start = joined_values.length};
        text_add_bytes(&joined_values, setting->value.bytes, setting->value.length);
    }
    size_t start = executed->values_start;
    for (size_t i = 0; i < count; i++) {
        joined[added + i] = executed[i];
        joined[added + i].values_start = executed[i].values_start - start + joined_values.length;
    }
    if (values_end > start)
        text_add_bytes(&joined_values, values + start, values_end - start);
    capture->statements += added;
    capture_add_transaction(capture, group, joined, added + count, joined_values.bytes,
                            joined_values.length);
    free(joined_values.bytes);
    free(joined);
}

void custom_settings_clear(struct custom_settings *settings)
{
    for (size_t i = 0; i < settings->count; i++)
        free_setting(&settings->items[i]);
    free(settings->items);
    *settings = (struct custom_settings){0};
}
