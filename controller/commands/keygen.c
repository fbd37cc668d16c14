// orderstorm keygen: creates reusable credentials for agents that the user starts by hand.
#include "common/base/text.h"
#include "controller/commands/command.h"
#include "controller/fleet/authority.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool write_new_file(const char *path, const char *text, struct error *error)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0 && errno == EEXIST)
        return error_set(error, "%s exists, and a fleet may be using it; name a new folder", path);
    bool ok = fd >= 0 && dprintf(fd, "%s", text) == (int)strlen(text) && fsync(fd) == 0;
    if (!ok)
        error_set(error, "cannot write %s: %s; name another folder", path, strerror(errno));
    if (fd >= 0)
        close(fd);
    if (fd >= 0 && !ok)
        unlink(path);
    return ok;
}

static bool save(const char *path, const struct credentials *credentials, enum role role,
                 struct error *error)
{
    char *text = credentials_format(credentials, role);
    bool ok = write_new_file(path, text, error);
    free(text);
    return ok;
}

static enum exit_status execute(const struct invocation *invocation, struct error *error)
{
    const char *folder = invocation->operands.items[0];
    struct credentials controller;
    struct credentials agent;
    if (!authority_issue(&controller, &agent, error))
        return STATUS_FAILED;
    if (mkdir(folder, 0700) != 0 && errno != EEXIST) {
        error_set(error, "cannot make %s: %s; name another folder", folder, strerror(errno));
        return STATUS_FAILED;
    }

    char *controller_path = credentials_path(folder, ROLE_CONTROLLER);
    char *agent_path = credentials_path(folder, ROLE_AGENT);
    bool ok = save(controller_path, &controller, ROLE_CONTROLLER, error);
    if (ok && !save(agent_path, &agent, ROLE_AGENT, error)) {
        unlink(controller_path);
        ok = false;
    }
    if (ok)
        printf("%s: keep it on the controller\n%s: copy it to each agent's machine\n"
               "Give both programs --credentials and the folder that holds their file.\n",
               controller_path, agent_path);
    free(controller_path);
    free(agent_path);
    return ok ? STATUS_DONE : STATUS_FAILED;
}

const struct command keygen_command = {
    .usage =
        {
            .name = "orderstorm keygen",
            .operands = "DIR",
            .min_operands = 1,
            .max_operands = 1,
            .summary = "make credentials for agents that you start yourself",
            .description =
                "Writes controller.pem and agent.pem, which only you can read, into DIR. With "
                "them, a controller and its agents authenticate each other and encrypt their link. "
                "An agent's file cannot act as a controller's. The files never expire: to revoke "
                "them, make new ones. Fleets started with --agents or --hosts need none of this.",
            .examples =
                "orderstorm keygen fleet-keys\n"
                "orderstorm-agent --controller tcp://controller:7400 --credentials fleet-keys\n"
                "orderstorm run --listen tcp://0.0.0.0:7400 --expect 3 --credentials fleet-keys\n",
            .bindings = (const struct option_binding[]){{0}},
        },
    .settings_bytes = 1,
    .execute = execute,
};
