#include "controller/launch/launcher.h"

#include "common/base/text.h"

#include <stdlib.h>
#include <string.h>

#define PLACEHOLDER "{host}"
#define STAND_IN "\x1f" // for the placeholder, whose braces wordexp refuses

enum {
    MAX_ADDED_WORDS = 12
};

static char *replace_all(const char *text, const char *old, const char *new)
{
    struct text result = {0};
    for (const char *at; (at = strstr(text, old)); text = at + strlen(old))
        text_add(&result, "%.*s%s", (int)(at - text), text, new);
    text_add(&result, "%s", text);
    return result.bytes;
}

bool launcher_parse(struct launcher *launcher, const char *command, struct error *error)
{
    if (!strstr(command, PLACEHOLDER))
        return error_set(error, "put " PLACEHOLDER " where the host belongs, as in "
                                "'kubectl exec -i " PLACEHOLDER " --'");
    char *masked = replace_all(command, PLACEHOLDER, STAND_IN);
    int status = wordexp(masked, &launcher->words, WRDE_NOCMD);
    free(masked);
    if (status != 0 || launcher->words.we_wordc == 0)
        return error_set(error, "it must be one plain command with matched quotes; for pipes and "
                                "the like, write a script");
    launcher->is_ssh = strcmp(basename(launcher->words.we_wordv[0]), "ssh") == 0;
    return true;
}

void launcher_fini(struct launcher *launcher)
{
    if (launcher->words.we_wordv)
        wordfree(&launcher->words);
}

static const char *keep(struct arena *arena, char *text)
{
    const char *kept = arena_text(arena, text);
    free(text);
    return kept;
}

// Many hosts start at once, away from the terminal, so ssh must not ask questions.
static const char **add_ssh_options(const char **word, const struct host *host,
                                    struct tunnel tunnel, struct arena *arena)
{
    *word++ = "-T";
    *word++ = "-oBatchMode=yes";
    *word++ = "-oRemoteCommand=none";
    if (host->port)
        *word++ = keep(arena, text_format("-p%u", host->port));
    if (tunnel.host_port) {
        *word++ = "-oExitOnForwardFailure=yes";
        *word++ = keep(
            arena, text_format("-R127.0.0.1:%u:127.0.0.1:%u", tunnel.host_port, tunnel.our_port));
    }
    return word;
}

const char **launcher_command(const struct launcher *launcher, const struct host *host,
                              struct tunnel tunnel, struct arena *arena)
{
    const wordexp_t *words = &launcher->words;
    const char *target = launcher->is_ssh ? host->destination : host->entry;
    const char **command = arena_new(arena, words->we_wordc + MAX_ADDED_WORDS, sizeof *command);
    const char **word = command;
    for (size_t i = 0; i < words->we_wordc; i++) {
        *word++ = keep(arena, replace_all(words->we_wordv[i], STAND_IN, target));
        if (i == 0 && launcher->is_ssh)
            word = add_ssh_options(word, host, tunnel, arena);
    }
    *word = "sh";
    return command;
}
