/*
 * FIX heartbeats in an epoll loop. A message is just its MsgType here. The counterparty, at the
 * other end of a socket pair, answers three messages and then hangs.
 */
#include <stdbool.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "example.h"

#define INTERVAL (50 * MS)                 /* HeartBtInt */
#define PATIENCE (INTERVAL + INTERVAL / 5) /* with time for transmission */

struct session {
    int socket;
    due_timer send_idle, receive_idle;
    bool testing, over;
};

static void send_message(due_client *client, struct session *session, char type, const char *name)
{
    if (send(session->socket, &type, 1, MSG_NOSIGNAL) != 1)
        err(1, "send");
    printf("sent 35=%c %s\n", type, name);
    must(due_rearm_after(client, session->send_idle, INTERVAL));
}

static void receive_messages(due_client *client, struct session *session)
{
    for (char type; read(session->socket, &type, 1) == 1;) {
        printf("received 35=%c\n", type);
        session->testing = false;
        must(due_rearm_after(client, session->receive_idle, PATIENCE));
    }
}

static void on_timer(due_client *client, const due_event *event, void *context)
{
    struct session *session = context;
    if (event->timer == session->send_idle) {
        send_message(client, session, '0', "Heartbeat");
    } else if (!session->testing) {
        send_message(client, session, '1', "TestRequest");
        session->testing = true;
    } else {
        send_message(client, session, '5', "Logout");
        session->over = true;
    }
}

static void play_counterparty(int socket)
{
    static int answers;
    for (char type; read(socket, &type, 1) == 1;)
        if (answers++ < 3 && write(socket, "0", 1) != 1)
            err(1, "write");
}

static void watch(int epoll, int descriptor)
{
    if (epoll_ctl(epoll, EPOLL_CTL_ADD, descriptor, &(struct epoll_event){.events = EPOLLIN}) < 0)
        err(1, "epoll_ctl");
}

int main(void)
{
    due_client *client;
    int ends[2], epoll = epoll_create1(0);
    if (epoll < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) < 0)
        err(1, "making descriptors");
    must(due_open(NULL, "fix", NULL, &client));
    watch(epoll, ends[0]);
    watch(epoll, must(due_fd(client)));

    /* A periodic timer keeps its id when it fires, so traffic only ever has to push it back. */
    struct session session = {.socket = ends[0]};
    due_spec idle = {.every = INTERVAL, .flags = DUE_CANCEL_ON_EXIT};
    must(due_arm(client, &idle, &session.send_idle));
    idle.every = PATIENCE;
    must(due_arm(client, &idle, &session.receive_idle));

    while (!session.over) {
        struct epoll_event ready[2];
        epoll_wait(epoll, ready, 2, sleep_limit_ms(client));
        /* The socket first: after a stall of our own, the answer may be waiting there. */
        receive_messages(client, &session);
        must(due_dispatch(client, on_timer, &session, 1));
        play_counterparty(ends[1]);
    }
    due_close(client);
    return 0;
}
