#include "controller/capture/outline.h"

#include "controller/capture/statement.h"

#include <stdlib.h>
#include <string.h>

// Removes the list item at the end of `outline` if it holds a value and repeats the item before it.
// `comma` is the offset of the comma before that last item, or 0 if there is none.
static bool drop_repeated_item(struct text *outline, size_t comma)
{
    if (comma == 0)
        return false;
    const char *item = outline->bytes + comma + 1;
    size_t length = outline->length - comma - 1;
    if (length > comma || memcmp(item - 1 - length, item, length) != 0 ||
        !memchr(item, *SLOT_MARK, length))
        return false;
    outline->bytes[outline->length = comma] = '\0';
    return true;
}

char *outline_of(const char *wording)
{
    struct text outline = {0};
    text_add_bytes(&outline, "", 0);
    // For each open parenthesis or bracket, the offset in the outline of the latest comma directly
    // inside it.
    size_t *commas = memory_new(strlen(wording) + 1, sizeof *commas), depth = 0;
    for (const char *at = wording; *at; at++) {
        bool closes = depth > 0 && strchr(")]", *at);
        if (closes || *at == ',')
            drop_repeated_item(&outline, commas[depth]);
        if (*at == ',')
            commas[depth] = outline.length;
        text_add_bytes(&outline, at, *at != ' ');
        if (strchr("([", *at))
            commas[++depth] = 0;
        // A row of VALUES ends with its closing parenthesis, even if a clause such as RETURNING
        // follows. So check for a repeat here, without waiting for a comma.
        else if (closes && drop_repeated_item(&outline, commas[--depth]))
            commas[depth] = 0;
    }
    free(commas);
    return outline.bytes;
}
