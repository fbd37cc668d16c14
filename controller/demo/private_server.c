#include "controller/demo/private_server.h"

#include "common/base/clock.h"
#include "common/base/interrupt.h"
#include "common/base/log.h"
#include "common/base/memory.h"
#include "common/base/process.h"
#include "common/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <pthread.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define STEP_TIMEOUT_NS (120 * NS_PER_S)
#define STOP_TIMEOUT_NS (10 * NS_PER_S)
#define POLL_PERIOD_NS (20 * NS_PER_MS)

enum {
    MAX_PARENT_BYTES = 60, // leaves room for the socket's name in a sockaddr_un
    LOG_TAIL_BYTES = 500,
    PID_FILE_STATUS_LINE = 8,
};

struct private_server {
    struct arena arena;
    const char *programs; // the folder of initdb and postgres
    const char *address;
    struct child_plan plan;
    struct interrupt_cleanup cleanup;
    // The signal thread may tear down at any moment.
    pthread_mutex_t lock;
    char *folder;
    pid_t child; // initdb or postgres; 0 for none
};

static const char *find_programs(struct arena *arena, struct error *error)
{
    char *on_path = process_find_on_path("initdb");
    char *initdb = on_path ? realpath(on_path, NULL) : NULL;
    free(on_path);
    // Debian and Red Hat keep the server's programs off PATH.
    glob_t found = {0};
    if (!initdb && glob("/usr/{lib/postgresql/*,pgsql-*,local/pgsql}/bin/initdb", GLOB_BRACE, NULL,
                        &found) == 0)
        initdb = realpath(found.gl_pathv[found.gl_pathc - 1], NULL);
    globfree(&found);
    if (!initdb) {
        error_set(error, "the demo needs PostgreSQL's initdb; install the server (on Debian: apt "
                         "install postgresql), or put its programs on PATH");
        return NULL;
    }
    const char *folder = arena_format(arena, "%.*s", (int)(strrchr(initdb, '/') - initdb), initdb);
    free(initdb);
    return folder;
}

static bool choose_user(struct child_plan *plan, struct error *error)
{
    if (geteuid() != 0)
        return true;
    const struct passwd *user = getpwnam("postgres");
    user = user ? user : getpwnam("nobody");
    if (!user)
        return error_set(error, "PostgreSQL will not run as root, and there is no user postgres or "
                                "nobody; run the demo as another user");
    plan->switch_user = true;
    plan->uid = user->pw_uid;
    plan->gid = user->pw_gid;
    return true;
}

static bool others_can_enter(const char *path)
{
    char *prefix = text_format("%s", path);
    struct stat folder;
    while (prefix[0] && stat(prefix, &folder) == 0 && (folder.st_mode & S_IXOTH))
        *strrchr(prefix, '/') = '\0';
    bool open_throughout = !prefix[0];
    free(prefix);
    return open_throughout;
}

// TMPDIR, unless the server could not use it or a connection string could not name it.
static const char *choose_parent(bool for_another_user)
{
    const char *parent = getenv("TMPDIR");
    bool usable = parent && parent[0] == '/' && strlen(parent) <= MAX_PARENT_BYTES &&
                  !strpbrk(parent, " ,'\"\\") && (!for_another_user || others_can_enter(parent));
    return usable ? parent : "/tmp";
}

static bool make_folder(struct private_server *server, struct error *error)
{
    struct child_plan *plan = &server->plan;
    const char *parent = choose_parent(plan->switch_user);
    pthread_mutex_lock(&server->lock);
    server->folder = mkdtemp(arena_format(&server->arena, "%s/orderstorm-demo-XXXXXX", parent));
    pthread_mutex_unlock(&server->lock);
    int log_fd = -1;
    if (server->folder)
        log_fd = open(arena_format(&server->arena, "%s/server.log", server->folder),
                      O_RDWR | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0600);
    plan->output_fd = plan->error_fd = log_fd;
    plan->folder = server->folder;
    if (log_fd < 0 || (plan->switch_user && chown(server->folder, plan->uid, plan->gid) != 0))
        return error_set(error, "cannot make a folder in %s: %s; set TMPDIR to a writable one",
                         parent, strerror(errno));
    return true;
}

static bool start_child(struct private_server *server, const char *const *argv, struct error *error)
{
    struct child_plan plan = server->plan;
    plan.argv = argv;
    pthread_mutex_lock(&server->lock);
    bool started = child_start(&plan, &server->child, error);
    pthread_mutex_unlock(&server->lock);
    return started;
}

static bool child_has_ended(struct private_server *server, int *wait_status)
{
    pthread_mutex_lock(&server->lock);
    bool ended = server->child == 0 || child_wait(server->child, 0, wait_status);
    if (ended)
        server->child = 0;
    pthread_mutex_unlock(&server->lock);
    return ended;
}

static bool fail_with_log(const struct private_server *server, const char *what,
                          struct error *error)
{
    char tail[LOG_TAIL_BYTES + 1] = "";
    off_t size = lseek(server->plan.error_fd, 0, SEEK_END);
    off_t from = size > LOG_TAIL_BYTES ? size - LOG_TAIL_BYTES : 0;
    if (pread(server->plan.error_fd, tail, LOG_TAIL_BYTES, from) < 0)
        tail[0] = '\0';
    return error_set(error, "%s; the demo needs about 1 GiB free in TMPDIR. Its last output:\n%s",
                     what, tail);
}

static bool keep_waiting(int64_t deadline_ns, const char *program, struct error *error)
{
    if (interrupt_requested())
        return error_set(error, "interrupted");
    if (clock_now_ns() > deadline_ns)
        return error_set(error, "%s took more than %s; try again when the machine is less busy",
                         program, text_duration(STEP_TIMEOUT_NS).text);
    clock_sleep_until(clock_now_ns() + POLL_PERIOD_NS);
    return true;
}

static bool create_cluster(struct private_server *server, struct error *error)
{
    const char *program = arena_format(&server->arena, "%s/initdb", server->programs);
    const char *argv[] = {program,           "--pgdata=data", "--username=demo", "--auth=trust",
                          "--encoding=UTF8", "--no-locale",   "--no-sync",       NULL};
    if (!start_child(server, argv, error))
        return false;
    int wait_status = 0;
    int64_t deadline_ns = clock_now_ns() + STEP_TIMEOUT_NS;
    while (!child_has_ended(server, &wait_status)) {
        if (!keep_waiting(deadline_ns, "initdb", error))
            return false;
    }
    return wait_status == 0 || fail_with_log(server, "initdb failed", error);
}

// Reads the status line of postmaster.pid, as pg_ctl does, because the controller has no libpq.
static bool accepts_connections(const char *pid_file)
{
    FILE *file = fopen(pid_file, "re");
    if (!file)
        return false;
    char line[256] = "";
    int lines = 0;
    while (lines < PID_FILE_STATUS_LINE && fgets(line, sizeof line, file))
        lines++;
    fclose(file);
    return lines == PID_FILE_STATUS_LINE && strncmp(line, "ready", strlen("ready")) == 0;
}

static bool start_postgres(struct private_server *server, struct error *error)
{
    struct arena *arena = &server->arena;
    const char *argv[] = {arena_format(arena, "%s/postgres", server->programs),
                          "-Ddata",
                          "--listen_addresses=",
                          arena_format(arena, "--unix_socket_directories=%s", server->folder),
                          "--shared_buffers=256MB",
                          NULL};
    if (!start_child(server, argv, error))
        return false;
    const char *pid_file = arena_format(arena, "%s/data/postmaster.pid", server->folder);
    int64_t deadline_ns = clock_now_ns() + STEP_TIMEOUT_NS;
    while (!accepts_connections(pid_file)) {
        if (child_has_ended(server, NULL))
            return fail_with_log(server, "PostgreSQL did not start", error);
        if (!keep_waiting(deadline_ns, "starting PostgreSQL", error))
            return false;
    }
    server->address = arena_format(arena, "host=%s user=demo dbname=postgres", server->folder);
    return true;
}

static int remove_entry(const char *path, const struct stat *file __attribute__((unused)),
                        int kind __attribute__((unused)), struct FTW *place __attribute__((unused)))
{
    remove(path);
    return 0;
}

static void tear_down(void *context)
{
    struct private_server *server = context;
    pthread_mutex_lock(&server->lock);
    // Signal the whole process group, because initdb starts a server of its own. SIGQUIT skips the
    // shutdown checkpoint.
    if (server->child > 0)
        kill(-server->child, SIGQUIT);
    child_stop(server->child, SIGQUIT, clock_now_ns() + STOP_TIMEOUT_NS);
    server->child = 0;
    // A process on its way out may still add a file.
    int64_t deadline_ns = clock_now_ns() + STOP_TIMEOUT_NS;
    while (server->folder && access(server->folder, F_OK) == 0) {
        if (clock_now_ns() > deadline_ns) {
            log_warning("cannot remove %s; remove it by hand", server->folder);
            break;
        }
        nftw(server->folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
        clock_sleep_until(clock_now_ns() + POLL_PERIOD_NS);
    }
    pthread_mutex_unlock(&server->lock);
}

struct private_server *private_server_start(struct error *error)
{
    struct private_server *server = memory_new(1, sizeof *server);
    pthread_mutex_init(&server->lock, NULL);
    server->plan.parent_death_signal = SIGQUIT;
    server->cleanup = (struct interrupt_cleanup){.run = tear_down, .context = server};
    interrupt_add_cleanup(&server->cleanup);
    server->programs = find_programs(&server->arena, error);
    if (server->programs && choose_user(&server->plan, error) && make_folder(server, error) &&
        create_cluster(server, error) && start_postgres(server, error))
        return server;
    private_server_remove(server);
    return NULL;
}

const char *private_server_address(const struct private_server *server)
{
    return server->address;
}

void private_server_remove(struct private_server *server)
{
    if (!server)
        return;
    tear_down(server);
    interrupt_remove_cleanup(&server->cleanup);
    if (server->plan.error_fd > 0)
        close(server->plan.error_fd);
    pthread_mutex_destroy(&server->lock);
    arena_clear(&server->arena);
    free(server);
}
