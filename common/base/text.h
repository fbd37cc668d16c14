// Builds strings, formats numbers for people, and makes untrusted text safe to show.
#pragma once

#include "common/base/memory.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The caller frees the result.
char *text_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
// Does what text_format does, but allocates the result in the arena.
char *arena_format(struct arena *arena, const char *format, ...)
    __attribute__((format(printf, 2, 3), returns_nonnull));
// The items with ", " between them.
char *arena_join(struct arena *arena, char *const *items, size_t count);
// Sorts the texts in the order of strcmp.
void text_sort(char **items, size_t count);
// Copies what fits, always terminated, never cutting a UTF-8 character in two.
void text_copy(char *to, size_t capacity, const char *from);
// Cuts the white space off both ends, in place.
char *text_trim(char *text);
// Puts asterisks over each password in a URI, a connection string or SQL, in place.
char *text_hide_passwords(char *text);
// Returns the number of UTF-8 characters in the first `length` bytes.
size_t text_width(const char *text, size_t length);
bool text_is_utf8(const char *text);
// Replaces control characters and invalid UTF-8 with '?', in place, and returns `text`.
char *text_make_printable(char *text, bool keep_newlines);
// A printable copy of the text, on one line.
char *arena_printable(struct arena *arena, const char *text);

// A growing string. Starts as {0}; `bytes` is terminated once anything was added. The owner frees
// `bytes`.
struct text {
    char *bytes;
    size_t length;
    size_t capacity;
};

void text_add(struct text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));
void text_add_arguments(struct text *text, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));
void text_add_bytes(struct text *text, const void *bytes, size_t length);
// Adds `word` so that a POSIX shell reads it back as one word, unchanged.
void text_add_shell_word(struct text *text, const char *word);
// Appends keyword='value' to a libpq connection string. If a keyword appears more than once, libpq
// uses the last value.
void text_add_conninfo(struct text *text, const char *keyword, const char *value);

// Returned by value, for use within one expression: printf("%s", text_count(n).text).
struct short_text {
    char text[40];
};

struct short_text text_count(uint64_t count); // 1,234,567
struct short_text text_tps(double tps);       // 0.25, 12.5, 1,234
struct short_text text_bytes(uint64_t bytes); // 12.5 MiB
struct short_text text_latency(uint64_t us);  // 850 us, 12.3 ms, 1.25 s
struct short_text text_duration(int64_t ns);  // 500ms, 45s, 1h30m: as options read times
struct short_text text_date(int64_t unix_s);  // 2024-03-09 14:05 UTC
const char *text_plural(uint64_t count);      // "s", or "" for one
