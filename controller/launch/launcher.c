#include "controller/launch/launcher.h"

#include "bootstrap.sh.h"
#include "common/base/clock.h"
#include "common/base/memory.h"
#include "common/base/process.h"
#include "common/base/random.h"
#include "common/base/text.h"
#include "through_master.sh.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <mbedtls/md.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#define LISTING_PATIENCE_NS (60 * NS_PER_S)

char *bundle_find_agent(struct error *error)
{
    char *folder = process_program_folder();
    char *path = text_format("%s/" AGENT_PROGRAM, folder);
    if (access(path, X_OK) != 0) {
        free(path);
        path = process_find_on_path(AGENT_PROGRAM);
    }
    if (!path)
        error_set(error, AGENT_PROGRAM " is neither in %s nor on PATH; install it", folder);
    free(folder);
    return path;
}

static void write_checksum(const void *bytes, size_t size, char checksum[CHECKSUM_BYTES])
{
    unsigned char digest[CHECKSUM_BYTES / 2];
    mbedtls_md(mbedtls_md_info_from_type(MBEDTLS_MD_SHA256), bytes, size, digest);
    for (size_t i = 0; i < sizeof digest; i++)
        snprintf(checksum + 2 * i, 3, "%02x", digest[i]);
}

static bool add_file(struct bundle *bundle, const char *name, const char *path, struct error *error)
{
    struct stat status;
    void *bytes = MAP_FAILED;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0 && fstat(fd, &status) == 0)
        bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    int failure = errno;
    if (fd >= 0)
        close(fd);
    if (bytes == MAP_FAILED)
        return error_set(error, "cannot read %s: %s", path, strerror(failure));

    bundle->files = memory_resize(bundle->files, bundle->count + 1, sizeof *bundle->files);
    struct bundle_file *file = &bundle->files[bundle->count++];
    file->name = text_format("%s", name);
    file->bytes = bytes;
    file->size = (size_t)status.st_size;
    write_checksum(bytes, file->size, file->checksum);
    return true;
}

// A line reads "name => path (address)", "name => not found", or "path (address)" for the loader
// and for preloaded libraries, which the agent does not need.
static bool add_listed_file(struct bundle *bundle, char *line, struct error *error)
{
    line += strspn(line, "\t ");
    char *address = strstr(line, " (0x");
    char *arrow = strstr(line, " => ");
    if (address)
        *address = '\0';
    if (arrow)
        *arrow = '\0';
    if (arrow && !address)
        return error_set(error, "it needs %s, which this machine lacks", line);
    const char *name = basename(line);
    bool is_loader = line[0] == '/' && strncmp(name, "ld", 2) == 0;
    if (!arrow && !is_loader)
        return true;
    if (!add_file(bundle, name, arrow ? arrow + strlen(" => ") : line, error))
        return false;
    if (is_loader)
        bundle->loader = bundle->files[bundle->count - 1].name;
    return true;
}

// With this variable the loader lists the libraries instead of running the program, as for ldd.
// Before glibc 2.34, even /etc/passwd, /etc/hosts and DNS are read by modules that must match libc.
static bool add_libraries(struct bundle *bundle, const char *agent_path, struct error *error)
{
    FILE *listing = fdopen(memfd_create("libraries", MFD_CLOEXEC), "r");
    if (!listing)
        return error_set(error, "cannot list its libraries: %s", strerror(errno));
    const char *argv[] = {"env",
                          "LD_TRACE_LOADED_OBJECTS=1",
                          "LD_PRELOAD=libnss_files.so.2:libnss_dns.so.2",
                          agent_path,
                          "--version",
                          NULL};
    pid_t pid;
    bool ok =
        child_start(&(struct child_plan){.argv = argv, .output_fd = fileno(listing)}, &pid, error);
    if (ok && !child_wait(pid, clock_now_ns() + LISTING_PATIENCE_NS, NULL)) {
        child_stop(pid, SIGKILL, 0);
        ok = error_set(error, "listing its libraries took too long");
    }
    rewind(listing);
    char *line = NULL;
    for (size_t capacity = 0; ok && getline(&line, &capacity, listing) > 0;)
        ok = add_listed_file(bundle, line, error);
    free(line);
    fclose(listing);
    return ok;
}

bool bundle_collect(struct bundle *bundle, const char *agent_path, struct error *error)
{
    if (!add_file(bundle, AGENT_PROGRAM, agent_path, error) ||
        !add_libraries(bundle, agent_path, error))
        return error_wrap(error, "cannot send %s to the hosts (--agent-path uses an installed one)",
                          agent_path);
    struct text listing = {0};
    for (size_t i = 0; i < bundle->count; i++)
        text_add(&listing, "%s %s\n", bundle->files[i].checksum, bundle->files[i].name);
    write_checksum(listing.bytes, listing.length, bundle->checksum);
    free(listing.bytes);
    return true;
}

void bundle_fini(struct bundle *bundle)
{
    for (size_t i = 0; i < bundle->count; i++) {
        munmap(bundle->files[i].bytes, bundle->files[i].size);
        free(bundle->files[i].name);
    }
    free(bundle->files);
    *bundle = (struct bundle){0};
}

#define PLACEHOLDER "{host}"
#define STAND_IN "\x1f" // for the placeholder, whose braces wordexp refuses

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
    // ssh runs its LocalCommand with $SHELL, which for a service's account runs nothing.
    const char *shell = getenv("SHELL");
    if (launcher->is_ssh && shell && (strstr(shell, "/nologin") || strstr(shell, "/false")))
        setenv("SHELL", "/bin/sh", true);
    return true;
}

// These come first on the command line, and so overrule the user's ssh_config(5).
static const char *const SSH_OPTIONS[] = {
    "-Tax",            // no terminal, and no forwarding of keys or X11
    "-oBatchMode=yes", // many hosts start at once, away from the terminal
    "-oLogLevel=INFO",
    "-oRemoteCommand=none",
    "-oControlPersist=no",
    "-oIgnoreUnknown=*", // the next three came with OpenSSH 8.7; this replaces the user's list
    "-oSessionType=default",
    "-oStdinNull=no",
    "-oForkAfterAuthentication=no",
};

enum {
    SSH_OPTION_COUNT = sizeof SSH_OPTIONS / sizeof *SSH_OPTIONS,
    MAX_ADDED_WORDS = SSH_OPTION_COUNT + 20,
};

// ClearAllForwardings would drop a -R too. So once logged in, ssh is asked for the tunnel through a
// control socket that nobody shares. A refusal ends the process group, which is that ssh's own.
static const char **add_tunnel_options(const char **word, const char *ssh, struct tunnel tunnel,
                                       struct arena *arena)
{
    const char *path =
        arena_format(arena, "/tmp/orderstorm-ssh-%016" PRIx64, random_unpredictable());
    struct text quoted_ssh = {0};
    text_add_shell_word(&quoted_ssh, ssh);
    char *program = replace_all(quoted_ssh.bytes, "%", "%%");
    *word++ = "-oControlMaster=yes";
    *word++ = arena_format(arena, "-S%s", path);
    *word++ = "-oPermitLocalCommand=yes";
    *word++ = arena_format(
        arena,
        "-oLocalCommand=sh -c '\"$0\" -F/dev/null -S%s -Oforward -R127.0.0.1:%u:127.0.0.1:%u host"
        " || kill 0; rm -f %s' %s &",
        path, tunnel.host_port, tunnel.our_port, path, program);
    free(program);
    free(quoted_ssh.bytes);
    return word;
}

// Ports in ssh_config are for the user's sessions, but those in the launcher are meant for us.
static const char *forwarding_option(const wordexp_t *words)
{
    for (char **word = words->we_wordv; *word; word++)
        if ((*word)[0] == '-' && strspn(*word + 1, "LRD") > 0)
            return "-oClearAllForwardings=no";
    return "-oClearAllForwardings=yes";
}

static const char **add_ssh_options(const char **word, const wordexp_t *words,
                                    const struct host *host, struct tunnel tunnel,
                                    struct arena *arena)
{
    word = mempcpy(word, SSH_OPTIONS, sizeof SSH_OPTIONS);
    *word++ = forwarding_option(words);
    if (host->port)
        *word++ = arena_format(arena, "-p%u", host->port);
    if (tunnel.host_port && !tunnel.uses_master)
        return add_tunnel_options(word, words->we_wordv[0], tunnel, arena);
    *word++ = "-oControlMaster=no"; // may use a connection of the user's, but never offers one
    return word;
}

const char **launcher_command(const struct launcher *launcher, const struct host *host,
                              struct tunnel tunnel, struct arena *arena)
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
        // ssh obeys the last -S, and a connection of our own needs ours.
        if (tunnel.host_port && !tunnel.uses_master && strncmp(words->we_wordv[i], "-S", 2) == 0) {
            i += words->we_wordv[i][2] == '\0';
            continue;
        }
        char *filled = replace_all(words->we_wordv[i], STAND_IN, target);
        *word++ = arena_text(arena, filled);
        free(filled);
        if (i == 0 && launcher->is_ssh)
            word = add_ssh_options(word, words, host, tunnel, arena);
    }
    *word = "sh";
    return command;
}

static void add_fetches(struct text *script, const struct bundle *bundle)
{
    struct utsname machine;
    uname(&machine);
    text_add(script, "check_machine '%s %s'\nfetch_all() {\n", machine.sysname, machine.machine);
    size_t total_bytes = 0;
    for (size_t i = 0; i < bundle->count; i++) {
        text_add(script, "fetch %zu ", i);
        text_add_shell_word(script, bundle->files[i].name);
        text_add(script, " %zu %s || return\n", bundle->files[i].size, bundle->files[i].checksum);
        total_bytes += bundle->files[i].size;
    }
    text_add(script, "}\nfill_cache %.16s %zu\ndescribe_host\n", bundle->checksum, total_bytes);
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
