#include "controller/launch/spare_tunnels.h"

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/wire/tunnel.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define TUNNEL_OPEN "orderstorm:open"
#define AGENT_GONE "orderstorm:gone"
#define SHORTEST_PERIOD_NS NS_PER_S
#define SHORTEST_PATIENCE_NS (2 * NS_PER_S)

enum {
    MAX_DOUBLINGS = 3,
    // All these logins may pass through one jump host, whose sshd starts to drop them when ten are
    // in progress. This limit leaves room for logins that we have ended but that sshd still counts.
    MAX_LOGINS_PER_FLEET = 8,
};

static bool needs_tunnel(const struct spare_tunnels *spares)
{
    return spares->agent_pid > 0 && (spares->link_is_down || spares->ssh_has_ended);
}

// Returns how long to let a login, or the agent's connection through a new tunnel, proceed before
// trying another.
static int64_t patience_ns(const struct spare_tunnels *spares)
{
    return MAX(2 * spares->login_ns, SHORTEST_PATIENCE_NS);
}

// Returns whether another login should start. Logins back off exponentially, but the pause shrinks
// again as the agent's timeout approaches, so that a link that comes back at the last moment is
// still found.
static bool is_due(const struct spare_tunnels *spares, int64_t now_ns)
{
    if (!needs_tunnel(spares) ||
        (spares->tunnel.pid && now_ns - spares->announced_ns < patience_ns(spares)))
        return false;
    if (spares->attempts == 0)
        return true;
    int64_t period_ns =
        MIN(SHORTEST_PERIOD_NS << MIN(spares->attempts - 1, MAX_DOUBLINGS), spares->left_ns / 4);
    return now_ns - spares->last_login_ns >= MAX(period_ns, patience_ns(spares) / 2);
}

// Starts a new login. If the host already has the most logins allowed, its oldest one is killed.
static void start_login(struct spare_tunnels *spares, int64_t now_ns)
{
    struct spare_login *login = &spares->logins[spares->login_count % MAX_LOGINS_PER_HOST];
    child_kill(&login->child);
    *login = (struct spare_login){.port_number = spares->login_count++ % SPARE_TUNNEL_PORTS,
                                  .started_ns = now_ns};
    spares->last_login_ns = now_ns;
    spares->attempts++;

    struct tunnel tunnel = spares->first;
    tunnel.host_port = (uint16_t)(tunnel.host_port + 1 + login->port_number);
    struct error error;
    if (!launcher_start(spares->launcher, spares->host, tunnel, &login->child, &error) &&
        spares->attempts == 1)
        log_warning("%s: cannot open a new ssh tunnel: %s", spares->host->name, error.message);
}

struct login_survey {
    size_t under_way;
    struct spare_login *stalest; // the oldest login that has run out of patience, or NULL
    struct spare_tunnels *next;  // the host that is due for a login and has waited longest
};

static struct login_survey survey_logins(struct spare_tunnels *hosts, size_t count, int64_t now_ns)
{
    struct login_survey survey = {0};
    for (struct spare_tunnels *spares = hosts; spares < hosts + count; spares++) {
        if (is_due(spares, now_ns) &&
            (!survey.next || spares->last_login_ns < survey.next->last_login_ns))
            survey.next = spares;
        for (size_t i = 0; i < MAX_LOGINS_PER_HOST; i++) {
            struct spare_login *login = &spares->logins[i];
            if (!login->child.pid)
                continue;
            survey.under_way++;
            if (now_ns - login->started_ns >= patience_ns(spares) &&
                (!survey.stalest || login->started_ns < survey.stalest->started_ns))
                survey.stalest = login;
        }
    }
    return survey;
}

bool spare_tunnels_log_in(struct spare_tunnels *hosts, size_t count)
{
    int64_t now_ns = clock_now_ns();
    for (;;) {
        struct login_survey survey = survey_logins(hosts, count, now_ns);
        bool is_full = survey.under_way >= MAX_LOGINS_PER_FLEET;
        if (!survey.next || (is_full && !survey.stalest))
            return survey.under_way > 0;
        if (is_full)
            child_kill(&survey.stalest->child);
        start_login(survey.next, now_ns);
    }
}

void spare_tunnels_note_first_ended(struct spare_tunnels *spares)
{
    spares->first_has_ended = true;
    spares->ssh_has_ended |= !spares->tunnel.pid;
}

static void on_login_line(void *context, char *line)
{
    struct spare_login *login = context;
    login->is_forwarded |= strstr(line, LAUNCHER_FORWARDED) != NULL;
}

static void on_tunnel_line(void *context, char *line)
{
    struct spare_tunnels *spares = context;
    spares->agent_is_gone |= strstr(line, AGENT_GONE) != NULL;
    if (!strstr(line, TUNNEL_OPEN))
        return;
    if (spares->ssh_has_ended)
        log_info("%s: ssh ended, and a new tunnel has replaced it", spares->host->name);
    spares->agent_was_told = true;
    spares->ssh_has_ended = false;
}

// Reads the child's output, and reaps it if it has ended. Returns true if it has just ended.
static bool serve(struct child *child, void (*on_line)(void *context, char *line), void *context)
{
    if (child->pid)
        child_pump(child, on_line, context);
    return child_reap(child, on_line, context, &(struct short_text){""});
}

static void end_logins(struct spare_tunnels *spares)
{
    for (size_t i = 0; i < MAX_LOGINS_PER_HOST; i++)
        child_kill(&spares->logins[i].child);
}

static void announce(struct spare_tunnels *spares, struct spare_login *login)
{
    child_kill(&spares->tunnel);
    spares->tunnel = login->child;
    login->child = (struct child){0};
    end_logins(spares);
    child_remove_control_socket(&spares->tunnel);
    spares->announced_ns = clock_now_ns();
    spares->agent_was_told = spares->agent_is_gone = false;

    // Signal the agent about the new tunnel. First check that the process has the original port in
    // its command line, in case the agent has died and its process ID was reused.
    char *script =
        text_format("if grep -q ':%u' /proc/%ld/cmdline && kill -%u %ld; "
                    "then echo " TUNNEL_OPEN "; read -r line; else echo " AGENT_GONE "; fi; exit\n",
                    spares->first.host_port, spares->agent_pid,
                    FIRST_TUNNEL_SIGNAL + login->port_number, spares->agent_pid);
    child_feed(&spares->tunnel, script, strlen(script));
    // The empty pipe has room for the whole script.
    child_pump(&spares->tunnel, on_tunnel_line, spares);
    child_feed(&spares->tunnel, NULL, 0);
    free(script);
}

bool spare_tunnels_serve(struct spare_tunnels *spares)
{
    if (serve(&spares->tunnel, on_tunnel_line, spares))
        spares->ssh_has_ended |= spares->agent_was_told;
    if (!needs_tunnel(spares)) {
        end_logins(spares);
        spares->attempts = 0;
    }
    for (size_t i = 0; i < MAX_LOGINS_PER_HOST; i++) {
        struct spare_login *login = &spares->logins[i];
        serve(&login->child, on_login_line, login);
        if (login->child.pid && login->is_forwarded)
            announce(spares, login);
    }
    return !spares->agent_is_gone || !spares->first_has_ended;
}

void spare_tunnels_give_up(struct spare_tunnels *spares)
{
    end_logins(spares);
    spares->agent_pid = 0;
}

void spare_tunnels_close(struct spare_tunnels *spares)
{
    end_logins(spares);
    child_kill(&spares->tunnel);
    *spares = (struct spare_tunnels){0};
}
