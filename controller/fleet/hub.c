#include "controller/fleet/hub.h"

#include "common/base/process.h"
#include "common/base/random.h"
#include "common/base/text.h"
#include "controller/fleet/authority.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define FOLDER_TEMPLATE "orderstorm-XXXXXX"
#define SOCKET_NAME "/link"

static void note_state(struct hub *hub)
{
    hub->was_quiet = STAILQ_EMPTY(&hub->membership.events);
    hub->phase_before = hub->membership.phase;
    hub->had_members_to_ring = hub->membership.has_members_to_ring;
}

static void announce_changes(struct hub *hub)
{
    if (hub->was_quiet && !STAILQ_EMPTY(&hub->membership.events))
        eventfd_write(hub->event_fd, 1);
    if (hub->phase_before != hub->membership.phase ||
        (hub->membership.has_members_to_ring && !hub->had_members_to_ring))
        eventfd_write(hub->phase_fd, 1);
}

struct membership *hub_lock(struct hub *hub)
{
    pthread_mutex_lock(&hub->lock);
    note_state(hub);
    membership_note_running(&hub->membership, clock_now_ns());
    return &hub->membership;
}

void hub_unlock(struct hub *hub)
{
    announce_changes(hub);
    pthread_mutex_unlock(&hub->lock);
}

static void answer(void *context, const Pb__Request *request, Pb__Reply *reply)
{
    struct hub *hub = context;
    note_state(hub);
    int64_t now_ns = clock_now_ns();
    membership_note_running(&hub->membership, now_ns);
    membership_answer(&hub->membership, request, now_ns, reply);
    announce_changes(hub);
}

static void remove_socket_folder(void *folder)
{
    char path[MAX_SOCKET_PATH_BYTES + 1];
    snprintf(path, sizeof path, "%s" SOCKET_NAME, (char *)folder);
    unlink(path);
    rmdir(folder);
}

static bool make_private_address(struct hub *hub, struct wire_address *address, struct error *error)
{
    const char *parent = getenv("TMPDIR");
    if (!parent || parent[0] != '/' ||
        strlen(parent) + strlen("/" FOLDER_TEMPLATE SOCKET_NAME) >= MAX_SOCKET_PATH_BYTES)
        parent = "/tmp";
    char *folder = process_make_temporary_folder(parent, FOLDER_TEMPLATE, error);
    if (!folder)
        return false;
    hub->socket_folder = folder;
    hub->socket_cleanup = (struct interrupt_cleanup){remove_socket_folder, folder, NULL};
    interrupt_add_cleanup(&hub->socket_cleanup);
    snprintf(address->path, sizeof address->path, "%s" SOCKET_NAME, folder);
    return true;
}

static bool choose_endpoint(struct hub *hub, const struct fleet_plan *plan,
                            struct wire_endpoint *endpoint, struct error *error)
{
    const struct fleet_settings *settings = &plan->settings;
    *endpoint = (struct wire_endpoint){.address = plan->listen, .any_user = settings->insecure};
    if (plan->origin == FLEET_LOCAL)
        return make_private_address(hub, &endpoint->address, error);
    if (!plan->listen.is_tcp || settings->insecure)
        return true;
    endpoint->credentials = &hub->own_credentials;
    if (settings->credentials)
        return credentials_load(settings->credentials, ROLE_CONTROLLER, &hub->own_credentials,
                                error);
    hub->agent_credentials = memory_new(1, sizeof(struct credentials));
    return authority_issue(&hub->own_credentials, hub->agent_credentials, error);
}

static bool crosses_network(const struct fleet_plan *plan)
{
    return plan->origin == FLEET_TUNNELED || (plan->origin != FLEET_LOCAL && plan->listen.is_tcp &&
                                              strcmp(plan->listen.host, "127.0.0.1") != 0);
}

static void init_membership(struct membership *membership, const struct fleet_plan *plan)
{
    size_t hosts = plan->hosts.count;
    const char **names = hosts ? memory_new(hosts, sizeof *names) : NULL;
    for (size_t i = 0; i < hosts; i++)
        names[i] = plan->hosts.items[i].name;
    membership_init(membership, random_unpredictable() | 1, plan->settings.agent_timeout_ns,
                    hosts ? hosts : plan->settings.expect, names);
    membership->recovery_ns = crosses_network(plan) ? LINK_RECOVERY_NS : 0;
    membership->rings = plan->origin == FLEET_LOCAL;
    free(names);
}

bool hub_open(struct hub *hub, const struct fleet_plan *plan, struct error *error)
{
    *hub = (struct hub){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .event_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
        .phase_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
    };
    init_membership(&hub->membership, plan);
    if (hub->event_fd < 0 || hub->phase_fd < 0)
        return error_set(error, "out of file descriptors; raise 'ulimit -n'");
    struct wire_endpoint endpoint;
    if (choose_endpoint(hub, plan, &endpoint, error))
        hub->server =
            wire_server_new(&endpoint, &(struct wire_service){answer, hub, &hub->lock}, error);
    return hub->server != NULL;
}

void hub_close(struct hub *hub)
{
    wire_server_free(hub->server);
    if (hub->socket_folder) {
        remove_socket_folder(hub->socket_folder);
        interrupt_remove_cleanup(&hub->socket_cleanup);
    }
    free(hub->socket_folder);
    free(hub->agent_credentials);
    membership_fini(&hub->membership);
    close(hub->event_fd);
    close(hub->phase_fd);
}
