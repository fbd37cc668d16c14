#include "controller/capture/custom_settings.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

// Returns the index of the stored setting that `statement` sets again, or `settings->count` if
// there is none. It compares the wordings up to the first comma, which ends the setting's name in
// set_config().
static size_t find_setting(const struct custom_settings *settings,
                           const struct statement *statement)
{
    size_t length = strcspn(statement->wording, ",") + 1, place = 0;
    while (place < settings->count &&
           strncasecmp(settings->items[place].statement->wording, statement->wording, length) != 0)
        place++;
    return place;
}

bool custom_settings_has(const struct custom_settings *settings, const struct statement *statement)
{
    return find_setting(settings, statement) < settings->count;
}

void custom_settings_put(struct custom_settings *settings, const struct statement *statement,
                         const char *value, size_t value_bytes)
{
    size_t place = find_setting(settings, statement);
    if (place == settings->count) {
        settings->items =
            memory_resize(settings->items, ++settings->count, sizeof *settings->items);
        settings->items[place] = (struct custom_setting){0};
        settings->bytes += sizeof *settings->items;
    }
    struct custom_setting *setting = &settings->items[place];
    settings->bytes += value_bytes - setting->value.length;
    setting->statement = statement;
    setting->value.length = 0;
    text_add_bytes(&setting->value, value_bytes > 0 ? value : "", value_bytes);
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
    size_t all = settings->count + count;
    if (all > LONGEST_TRANSACTION_STATEMENTS) {
        capture_omit(capture, OMITTED_LONG, (struct capture_count){1, count});
        return;
    }
    struct executed *joined = memory_new(all, sizeof *joined);
    struct text joined_values = {0};
    for (size_t i = 0; i < settings->count; i++) {
        const struct custom_setting *setting = &settings->items[i];
        joined[i] = (struct executed){setting->statement, .values_start = joined_values.length};
        text_add_bytes(&joined_values, setting->value.bytes, setting->value.length);
    }
    size_t start = executed->values_start;
    for (size_t i = 0; i < count; i++) {
        joined[settings->count + i] = executed[i];
        joined[settings->count + i].values_start =
            executed[i].values_start - start + joined_values.length;
    }
    if (values_end > start)
        text_add_bytes(&joined_values, values + start, values_end - start);
    capture->statements += settings->count;
    capture_add_transaction(capture, group, joined, all, joined_values.bytes, joined_values.length);
    free(joined_values.bytes);
    free(joined);
}

void custom_settings_clear(struct custom_settings *settings)
{
    for (size_t i = 0; i < settings->count; i++)
        free(settings->items[i].value.bytes);
    free(settings->items);
    *settings = (struct custom_settings){0};
}
