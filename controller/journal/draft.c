#include "controller/journal/draft.h"

#include "common/base/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool give_up(struct draft *draft, struct error *error)
{
    error_set(error, "cannot write %s: %s", draft->path, strerror(errno));
    draft_discard(draft);
    return false;
}

bool draft_open(struct draft *draft, const char *folder, const char *name, struct error *error)
{
    draft->path = text_format("%s/%s", folder, name);
    draft->draft_path = text_format("%s/.%s.%d", folder, name, (int)getpid());
    draft->out = fopen(draft->draft_path, "we");
    return draft->out || give_up(draft, error);
}

bool draft_publish(struct draft *draft, struct error *error)
{
    if (fflush(draft->out) != 0 || ferror(draft->out))
        return give_up(draft, error);
    bool closed = fclose(draft->out) == 0;
    draft->out = NULL;
    if (!closed || rename(draft->draft_path, draft->path) != 0)
        return give_up(draft, error);
    draft_discard(draft);
    return true;
}

void draft_discard(struct draft *draft)
{
    if (draft->out)
        fclose(draft->out);
    unlink(draft->draft_path);
    free(draft->draft_path);
    free(draft->path);
    *draft = (struct draft){0};
}
