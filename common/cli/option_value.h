// One option: finding it by name, and turning its text into a setting. For the options_*.c files.
#pragma once

#include "common/cli/options.h"

// Later sources override earlier ones.
enum option_source {
    SOURCE_FILE,
    SOURCE_VARIED_SECTION, // of the usage's varied_command
    SOURCE_FILE_SECTION,
    SOURCE_COMMAND_LINE,
    SOURCE_VARIANT,
    SOURCE_SECTION, // a group's or an event's
    SOURCE_SECTION_OF_VARIANT,
};

struct bound_option {
    const struct option_spec *spec;
    size_t offset; // of the value in the command's settings
};

struct option_value {
    struct bound_option option;
    const char *text;
    enum option_source source;
    const char *place;  // "--duration" or "a.ini:3: duration", for errors
    size_t variant;     // its index, for SOURCE_VARIANT
    bool is_overridden; // known once all values have been given
};

extern const struct option_spec config_option; // which every command has, outside its tables

// Visits a command's options: for (struct option_cursor at = {0}; option_next(usage, &at);)
struct option_cursor {
    struct bound_option option;
    const struct option_binding *binding;
};

bool option_next(const struct usage *usage, struct option_cursor *cursor);

// The spec is NULL when the command has no such option.
struct bound_option option_find(const struct usage *usage, const char *name);
// The likely meaning of a mistyped name, or NULL.
const char *option_suggest(const struct usage *usage, const char *name);

// Notes the value, with copies of its texts; options_parse stores it at the end.
void option_give(struct invocation *invocation, struct option_value value);
// Parses the text and checks the bounds. `text` must outlive the settings.
bool option_store(struct invocation *invocation, struct bound_option option, const char *text,
                  struct error *error);
void option_list_add(struct option_list *list, const char *item, struct arena *arena);

// Gives the invocation the file's values for its command. Errors name the file and the line.
bool options_file_read(struct invocation *invocation, const char *path, struct error *error);
// Stores the values that were given, and the defaults of the rest.
bool options_store_values(struct invocation *invocation, struct error *error);
// What stands for the value in help and messages.
const char *option_value_name(const struct option_spec *spec);
