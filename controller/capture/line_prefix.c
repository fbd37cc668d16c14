// Matches a line of a stderr log against the server's log_line_prefix.
#include "controller/capture/log_reader.h"

#include <ctype.h>
#include <string.h>

#define DIGITS "0123456789"
#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum {
    LONGEST_FIELD_BYTES = 300,
    MOST_STEPS = 5000, // This limits the backtracking for one line.
    DATE_AND_TIME_BYTES = sizeof "2024-03-09 14:05:00" - 1,
};

struct match {
    struct log_entry *entry;
    unsigned steps;
    bool has_session_id;
};

// Moves past the padding and the letter of an escape, and returns the letter.
static char take_escape(const char **prefix)
{
    *prefix += 1 + strspn(*prefix + 1, "-" DIGITS);
    char letter = **prefix;
    *prefix += letter != '\0';
    return letter;
}

bool line_prefix_check(const char *prefix, struct error *error)
{
    bool has_time = false, has_session = false;
    while ((prefix = strchr(prefix, '%'))) {
        char letter = take_escape(&prefix);
        has_time |= letter && strchr("mtn", letter);
        has_session |= letter && strchr("pc", letter);
    }
    return (has_time && has_session) ||
           error_set(
               error,
               "--log-line-prefix must hold the time (%%m, %%t or %%n) and the session (%%p or "
               "%%c); log again with log_line_prefix = '%%m [%%p] %%q%%u@%%d '");
}

// For an escape with a fixed form, such as a time, returns the length of the field at `at`, or 0 if
// the text does not have that form. Returns SIZE_MAX for an escape that may stand for any text.
static size_t known_length(char letter, const char *at)
{
    if (strchr("pl", letter))
        return strspn(at, DIGITS);
    if (letter == 'n')
        return strspn(at, DIGITS ".");
    if (!strchr("mts", letter))
        return SIZE_MAX;
    if (strspn(at, DIGITS "-: ") < DATE_AND_TIME_BYTES)
        return 0;
    size_t length = DATE_AND_TIME_BYTES + strspn(at + DATE_AND_TIME_BYTES, DIGITS ".");
    return at[length] == ' ' ? length + 1 + strspn(at + length + 1, CAPITALS DIGITS "+-") : 0;
}

static void note_field(struct match *match, char letter, const char *at, size_t length)
{
    static const char letters[] = "mtnudpclv";
    static const enum log_field fields[] = {FIELD_TIME,    FIELD_TIME,        FIELD_TIME,
                                            FIELD_USER,    FIELD_DATABASE,    FIELD_SESSION,
                                            FIELD_SESSION, FIELD_LINE_NUMBER, FIELD_VIRTUAL_XID};
    const char *place = strchr(letters, letter);
    while (length > 0 && at[length - 1] == ' ')
        length--;
    if (place && !(letter == 'p' && match->has_session_id))
        log_entry_set(match->entry, fields[place - letters], at, length);
    match->has_session_id |= letter == 'c';
}

static const char *match_severity(struct match *match, const char *line)
{
    line += strspn(line, " ");
    size_t length = strspn(line, CAPITALS);
    if (length == 0 || strncmp(line + length, ":  ", strlen(":  ")) != 0)
        return NULL;
    log_entry_set(match->entry, FIELD_SEVERITY, line, length);
    line += length + strlen(":  ");
    // With log_error_verbosity = verbose, the SQLSTATE comes first.
    bool has_code = strspn(line, DIGITS CAPITALS) == 5 && line[5] == ':' && line[6] == ' ';
    return has_code ? line + 7 : line;
}

// Matches by backtracking. Fields are stored as the recursion returns, once the whole prefix
// matched.
static const char *match_from(struct match *match, const char *prefix, const char *line)
{
    for (; *prefix && (*prefix != '%' || prefix[1] == '%'); prefix += 1 + (*prefix == '%'))
        if (*line++ != *prefix)
            return NULL;
    if (!*prefix || ++match->steps > MOST_STEPS)
        return *prefix ? NULL : match_severity(match, line);
    bool is_padded = prefix[1] == '-' || isdigit((unsigned char)prefix[1]);
    char letter = take_escape(&prefix);
    if (!letter || letter == 'q') { // For background processes, the prefix ends at %q.
        const char *rest = match_severity(match, line);
        return rest ? rest : match_from(match, prefix, line);
    }
    line += is_padded ? strspn(line, " ") : 0;
    size_t known = known_length(letter, line);
    size_t most = known == SIZE_MAX ? LONGEST_FIELD_BYTES
                                    : known + (is_padded ? strspn(line + known, " ") : 0);
    for (size_t length = known == SIZE_MAX ? 0 : known; known > 0 && length <= most; length++) {
        const char *rest = match_from(match, prefix, line + length);
        if (rest)
            note_field(match, letter, line, length);
        if (rest || !line[length] || match->steps > MOST_STEPS)
            return rest;
    }
    return NULL;
}

const char *line_prefix_match(const char *prefix, const char *line, struct log_entry *entry)
{
    return match_from(&(struct match){.entry = entry}, prefix, line);
}
