#include "controller/launch/launcher.h"

#include "common/base/memory.h"
#include "common/base/text.h"
#include "through_master.sh.h"

#include <stdlib.h>
#include <string.h>

#define PLACEHOLDER "{host}"
#define STAND_IN "\x1f" // replaces {host} while wordexp runs, which rejects braces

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
    // ssh runs its LocalCommand with $SHELL. For a service account that is often nologin, which
    // would run nothing.
    const char *shell = getenv("SHELL");
    if (launcher->is_ssh && shell && (strstr(shell, "/nologin") || strstr(shell, "/false")))
        setenv("SHELL", "/bin/sh", true);
    return true;
}

// These come first on the command line, and so overrule the user's ssh_config(5).
static const char *const SSH_OPTIONS[] = {
    "-Tax",            // no terminal, and no forwarding of keys or X11
    "-oBatchMode=yes", // never prompt, because many hosts start at once and none has the terminal
    "-oLogLevel=INFO",
    "-oRemoteCommand=none",
    "-oControlPersist=no",
    // The next three options need OpenSSH 8.7, so older versions must ignore them. This replaces
    // the user's own IgnoreUnknown.
    "-oIgnoreUnknown=*",
    "-oSessionType=default",
    "-oStdinNull=no",
    "-oForkAfterAuthentication=no",
};

enum {
    SSH_OPTION_COUNT = sizeof SSH_OPTIONS / sizeof *SSH_OPTIONS,
    MAX_ADDED_WORDS = SSH_OPTION_COUNT + 20,
};

// Adds the options that open the tunnel. We cannot pass -R directly, because ClearAllForwardings
// would remove that too. Instead, after the login, a LocalCommand asks the same ssh for the tunnel
// through a private control socket. If the tunnel is refused, that command kills the process group,
// which contains only that ssh. If the socket is gone, ssh has already ended for a reason of its
// own, and the command keeps quiet so that the user reads only that reason.
static const char **add_tunnel_options(const char **word, const char *ssh, struct tunnel tunnel,
                                       const char *socket_path, struct arena *arena)
{
    struct text quoted_ssh = {0};
    text_add_shell_word(&quoted_ssh, ssh);
    char *program = replace_all(quoted_ssh.bytes, "%", "%%");
    *word++ = "-oControlMaster=yes";
    *word++ = arena_format(arena, "-S%s", socket_path);
    *word++ = "-oPermitLocalCommand=yes";
    *word++ = arena_format(arena,
                           "-oLocalCommand=sh -c 'said=$(\"$0\" -F/dev/null -S$1 -Oforward"
                           " -R127.0.0.1:%u:127.0.0.1:%u host 2>&1) && echo " LAUNCHER_FORWARDED
                           " || { test -S $1 && echo \"$said\" && kill 0; }' %s %s &",
                           tunnel.host_port, tunnel.our_port, program, socket_path);
    free(program);
    free(quoted_ssh.bytes);
    return word;
}

// Port forwardings in the user's ssh_config are meant for their own sessions, so we clear them. But
// if the launcher's command itself has -L, -R or -D, those are meant for us and must stay.
static const char *forwarding_option(const wordexp_t *words)
{
    for (char **word = words->we_wordv; *word; word++)
        if ((*word)[0] == '-' && strspn(*word + 1, "LRD") > 0)
            return "-oClearAllForwardings=no";
    return "-oClearAllForwardings=yes";
}

static const char **add_ssh_options(const char **word, const wordexp_t *words,
                                    const struct host *host, struct tunnel tunnel,
                                    const char *socket_path, struct arena *arena)
{
    word = mempcpy(word, SSH_OPTIONS, sizeof SSH_OPTIONS);
    *word++ = forwarding_option(words);
    if (host->port)
        *word++ = arena_format(arena, "-p%u", host->port);
    if (socket_path)
        return add_tunnel_options(word, words->we_wordv[0], tunnel, socket_path, arena);
    *word++ = "-oControlMaster=no"; // use the user's master connection, but never become one
    return word;
}

// Builds the launcher's command line. `socket_path` is NULL unless the tunnel uses an ssh
// connection of our own.
static const char **make_command(const struct launcher *launcher, const struct host *host,
                                 struct tunnel tunnel, const char *socket_path, struct arena *arena)
{
    const wordexp_t *words = &launcher->words;
    const char *target = launcher->is_ssh ? host->destination : host->entry;
    const char **command = arena_new(arena, words->we_wordc + MAX_ADDED_WORDS, sizeof *command);
    const char **word = command;
    if (tunnel.uses_master) {
        *word++ = "sh";
        *word++ = "-c";
        *word++ = THROUGH_MASTER_SH;
        *word++ = "sh";
        *word++ =
            arena_format(arena, "127.0.0.1:%u:127.0.0.1:%u", tunnel.host_port, tunnel.our_port);
    }
    for (size_t i = 0; i < words->we_wordc; i++) {
        // Drop the user's -S, because ssh uses the last one, and our own connection needs our
        // control socket.
        if (socket_path && strncmp(words->we_wordv[i], "-S", 2) == 0) {
            i += words->we_wordv[i][2] == '\0';
            continue;
        }
        char *filled = replace_all(words->we_wordv[i], STAND_IN, target);
        *word++ = arena_text(arena, filled);
        free(filled);
        if (i == 0 && launcher->is_ssh)
            word = add_ssh_options(word, words, host, tunnel, socket_path, arena);
    }
    *word = "sh";
    return command;
}

bool launcher_start(const struct launcher *launcher, const struct host *host, struct tunnel tunnel,
                    struct child *child, struct error *error)
{
    struct control_socket *socket = NULL;
    if (tunnel.host_port && !tunnel.uses_master && !(socket = control_socket_new(error)))
        return false;
    struct arena arena = {0};
    const char *socket_path = socket ? control_socket_path(socket) : NULL;
    bool ok = child_open(child, make_command(launcher, host, tunnel, socket_path, &arena), error);
    arena_clear(&arena);
    if (ok)
        child->control_socket = socket;
    else
        control_socket_free(socket);
    return ok;
}
