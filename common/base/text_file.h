// Reads files that people write by hand, such as settings and lists of hosts. All tolerance for
// different encodings, line endings and pasted punctuation is in this module.
#pragma once

#include "common/base/error.h"

#include <stdio.h>

enum {
    MAX_TEXT_FILE_BYTES = 1 << 20
};

// The file as UTF-8 with "\n" line ends, whether it has a byte-order mark, UTF-16, CRLF or CR.
// The caller frees it. Errors name the file.
char *text_file_read(const char *path, struct error *error);
// Does what text_file_read does, for a file that is already open. `path` is used only in error
// messages.
char *text_file_read_stream(FILE *file, const char *path, struct error *error);
// Cuts the next line off `*rest`, in place, without the spaces around it. NULL after the last.
char *text_file_next_line(char **rest);
// Turns no-break spaces and curly quotes into plain ones, in place.
void text_file_plain_punctuation(char *line);
// A value without its quotes, straight or curly, and without its comment. The caller frees it.
char *text_file_value(const char *raw);
