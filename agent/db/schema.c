#include "agent/db/schema.h"

#include <string.h>

static const char placeholder[] = "{schema}";
static const char troublesome[] = "\"'$\\";

char *schema_quote(const char *name)
{
    if (!strpbrk(name, troublesome))
        return text_format("\"%s\"", name);
    struct text quoted = {0};
    text_add(&quoted, "U&\"");
    for (; *name; name++) {
        if (strchr(troublesome, *name))
            text_add(&quoted, "\\%04X", (unsigned)*name);
        else
            text_add_bytes(&quoted, name, 1);
    }
    text_add(&quoted, "\"");
    return quoted.bytes;
}

void schema_expand(struct text *out, const char *sql, const char *quoted)
{
    out->length = 0;
    for (const char *found; (found = strstr(sql, placeholder)); sql = found + strlen(placeholder)) {
        text_add_bytes(out, sql, (size_t)(found - sql));
        text_add_bytes(out, quoted, strlen(quoted));
    }
    text_add_bytes(out, sql, strlen(sql));
}
