#include "controller/launch/launcher.h"

#include "bootstrap.sh.h"
#include "common/base/text.h"

#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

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

// Many hosts start at once, away from the terminal, so ssh must not ask questions.
static const char **add_ssh_options(const char **word, const struct host *host,
                                    struct tunnel tunnel, struct arena *arena)
{
    *word++ = "-T";
    *word++ = "-oBatchMode=yes";
    *word++ = "-oRemoteCommand=none";
    if (host->port)
        *word++ = arena_format(arena, "-p%u", host->port);
    if (tunnel.host_port) {
        *word++ = "-oExitOnForwardFailure=yes";
        *word++ =
            arena_format(arena, "-R127.0.0.1:%u:127.0.0.1:%u", tunnel.host_port, tunnel.our_port);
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
        char *filled = replace_all(words->we_wordv[i], STAND_IN, target);
        *word++ = arena_text(arena, filled);
        free(filled);
        if (i == 0 && launcher->is_ssh)
            word = add_ssh_options(word, host, tunnel, arena);
    }
    *word = "sh";
    return command;
}

static void add_fetches(struct text *script, const struct bundle *bundle)
{
    struct utsname machine;
    uname(&machine);
    text_add(script, "check_machine '%s %s'\nopen_cache %.16s\n", machine.sysname, machine.machine,
             bundle->checksum);
    for (size_t i = 0; i < bundle->count; i++) {
        text_add(script, "fetch %zu ", i);
        text_add_shell_word(script, bundle->files[i].name);
        text_add(script, " %zu %s\n", bundle->files[i].size, bundle->files[i].checksum);
    }
}

// The host's own loader might not suit our C library.
static void add_bundled_program(struct text *script, const struct bundle *bundle)
{
    if (bundle->loader) {
        text_add(script, "\"$cache\"/");
        text_add_shell_word(script, bundle->loader);
        text_add(script, " --library-path \"$cache\" ");
    }
    text_add(script, "\"$cache\"/" AGENT_PROGRAM);
}

static void add_installed_program(struct text *script, const char *path)
{
    bool is_in_home = strncmp(path, "~/", 2) == 0;
    if (is_in_home)
        text_add(script, "\"$HOME\"");
    text_add_shell_word(script, path + is_in_home);
}

// The braces make the shell read all of it before it runs any.
char *bootstrap_script(const char *installed_path, const struct bundle *bundle,
                       const char *const *arguments)
{
    struct text script = {0};
    text_add(&script, "{\n%s\necho " BOOTSTRAP_CONNECTED "\n", BOOTSTRAP_SH);
    if (installed_path) {
        text_add(&script, "check_installed ");
        add_installed_program(&script, installed_path);
    } else {
        add_fetches(&script, bundle);
    }
    text_add(&script, "\necho " BOOTSTRAP_READY "\nexec ");
    if (installed_path)
        add_installed_program(&script, installed_path);
    else
        add_bundled_program(&script, bundle);
    for (; *arguments; arguments++) {
        text_add(&script, " ");
        text_add_shell_word(&script, *arguments);
    }
    text_add(&script, "\n}\n");
    return script.bytes;
}
