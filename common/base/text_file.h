// Files that people type, such as settings and lists of hosts.
#pragma once

#include "common/base/error.h"

enum {
    MAX_TEXT_FILE_BYTES = 1 << 20
};

// The file as UTF-8 with "\n" line ends, whether it has a byte-order mark, UTF-16, CRLF or CR.
// The caller frees it. Errors name the file.
char *text_file_read(const char *path, struct error *error);
// Cuts the next line off `*rest`, in place, without the spaces around it. NULL after the last.
char *text_file_next_line(char **rest);
