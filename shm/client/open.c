/* Attaching to a live instance through its control socket, and leaving it. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "shm/client/client.h"
#include "shm/client/record.h"
#include "shm/client/sleep.h"

#define DEFAULT_PATIENCE_NS (10 * SECOND)
#define DEFAULT_SPIN_NS (100 * MICROSECOND)

enum { KNOWN_FLAGS = DUE_OPEN_NO_SPIN | DUE_OPEN_LAZY | DUE_OPEN_GUEST | DUE_OPEN_INSPECT };

/* A forked child must let go of its parent's bells, or the parent would seem to live on. */
static pthread_mutex_t clients_lock = PTHREAD_MUTEX_INITIALIZER;
static due_client *clients_in_process;

static void close_descriptor(int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
}

static void lock_clients(void)
{
    pthread_mutex_lock(&clients_lock);
}

static void unlock_clients(void)
{
    pthread_mutex_unlock(&clients_lock);
}

static void close_descriptors(due_client *client)
{
    close_descriptor(&client->sleeper.bell);
    close_descriptor(&client->sleeper.timer);
    close_descriptor(&client->sleeper.epoll);
    close_descriptor(&client->wake);
    instance_close(&client->instance);
}

static void disown_clients(void)
{
    for (; clients_in_process; clients_in_process = clients_in_process->next_in_process)
        close_descriptors(clients_in_process);
    unlock_clients();
}

__attribute__((constructor)) static void watch_for_forks(void)
{
    pthread_atfork(lock_clients, unlock_clients, disown_clients);
}

static int not_answering(const due_client *client)
{
    return failf(DUE_ENODAEMON,
                 instance_is_locked(&client->instance, LOCK_SERVING)
                     ? "the daemon of instance %s does not answer: is it stopped?"
                     : "no daemon serves instance %s: start one with `duering serve`",
                 client->instance.name);
}

/* The bell arrives under the lock, so that no fork comes between it and our knowing of it. */
static bool receive_reply(due_client *client, int connection, struct reply *reply)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    struct msghdr message = {.msg_iov = &(struct iovec){reply, sizeof *reply},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    lock_clients();
    bool whole = recvmsg(connection, &message, MSG_CMSG_CLOEXEC) == sizeof *reply;
    if (whole && CMSG_FIRSTHDR(&message))
        memcpy(&client->sleeper.bell, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof(int));
    unlock_clients();
    return whole;
}

/* 1 with a reply, 0 without, or an error. */
static int ask_once(due_client *client, const struct request *request, struct reply *reply,
                    int64_t give_up)
{
    struct sockaddr_un address = instance_control_address(&client->instance);
    struct pollfd connection = {socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0),
                                POLLIN, 0};
    if (connection.fd < 0)
        return fail_errno("making a socket");
    bool sent = connect(connection.fd, (struct sockaddr *)&address, sizeof address) == 0 &&
                send(connection.fd, request, sizeof *request, MSG_NOSIGNAL) == sizeof *request;
    for (int64_t left; sent && (left = give_up - read_clock(CLOCK_MONOTONIC)) > 0;)
        if (poll(&connection, 1, (int)(earlier(left, MINUTE) / MILLISECOND) + 1) > 0)
            break;
    bool answered = sent && receive_reply(client, connection.fd, reply);
    close(connection.fd);
    return answered;
}

static bool daemon_is_coming(const struct instance *instance)
{
    return instance_is_locked(instance, LOCK_STANDBY) || instance_is_locked(instance, LOCK_SERVING);
}

static int ask(due_client *client, enum request_kind kind, const char *channel, bool guest,
               struct reply *reply)
{
    struct request request = {kind, guest, client->holder.segment.header->identity, ""};
    int64_t give_up = nanos_add(read_clock(CLOCK_MONOTONIC), client->patience_ns);
    int status;
    if (channel)
        memcpy(request.channel, channel, strlen(channel));
    while (!(status = ask_once(client, &request, reply, give_up))) {
        if (!daemon_is_coming(&client->instance) || read_clock(CLOCK_MONOTONIC) >= give_up)
            return not_answering(client);
        usleep(1000);
    }
    if (status < 0 || reply->status >= 0)
        return status < 0 ? status : reply->status;
    return failf(reply->status, "%.*s", (int)sizeof reply->cause, reply->cause);
}

static int attach(due_client *client, const char *channel, const due_options *options)
{
    const struct segment *segment = &client->holder.segment;
    struct reply reply = {0};
    int status = 0;
    client->patience_ns = options->patience_ns ? options->patience_ns : DEFAULT_PATIENCE_NS;
    if (!daemon_is_coming(&client->instance))
        return not_answering(client);
    if (!(options->flags & DUE_OPEN_LAZY))
        status = segment_touch(segment->slots, (size_t)(segment->rings - (char *)segment->slots));
    int64_t before = read_clock(CLOCK_MONOTONIC);
    if (status < 0 || (status = ask(client, REQUEST_ATTACH, channel,
                                    options->flags & DUE_OPEN_GUEST, &reply)) < 0)
        return status;
    if (client->sleeper.bell < 0)
        return fail(DUE_ESYSTEM, "this process has no file descriptor left for the client");
    if (reply.now < before || reply.now > read_clock(CLOCK_MONOTONIC))
        return fail(DUE_EINVAL, "this process and the daemon are in different time namespaces");
    /* For reading too, so that a write cannot raise SIGPIPE when the daemon is dead. */
    client->wake = openat(client->instance.directory, WAKE_FILE, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    if (client->wake < 0)
        return fail_errno("opening %s/" WAKE_FILE, client->instance.path);
    uint32_t place = (uint32_t)status;
    size_t rings = ring_set_size(segment->geometry.timers);
    /* Its own alone: every page that a process maps delays the news of its death. */
    if (channel && (status = segment_touch(segment->rings + place * rings, rings)) < 0)
        return status;
    client_join(client, place, reply.channel);
    if ((status = record_join(client)) < 0)
        return status;
    client->sleeper.spin_ns =
        options->spin_ns ? earlier(options->spin_ns, NEVER / 2) : DEFAULT_SPIN_NS;
    if (options->flags & DUE_OPEN_NO_SPIN)
        client->sleeper.spin_ns = 0;
    return channel ? sleeper_open(&client->sleeper) : 0;
}

static int check_options(const char *channel, const due_options *options)
{
    static const due_options zeros;
    if (options->flags & ~KNOWN_FLAGS)
        return failf(DUE_EINVAL, "unknown option flags %#x", options->flags & ~KNOWN_FLAGS);
    if (memcmp(options->reserved, zeros.reserved, sizeof zeros.reserved) != 0)
        return fail(DUE_EINVAL, "the options' reserved fields are not zero");
    if (options->spin_ns < 0)
        return fail(DUE_EINVAL, "spin_ns is negative: for no spinning, use DUE_OPEN_NO_SPIN");
    if (options->patience_ns < 0)
        return fail(DUE_EINVAL, "patience_ns is negative");
    if (channel && options->flags & DUE_OPEN_INSPECT)
        return fail(DUE_EINVAL, "a client opened with DUE_OPEN_INSPECT cannot read a channel");
    return channel ? check_name("channel", channel) : 0;
}

static int map_instance(const char *name, bool reads, due_client **out)
{
    struct instance instance;
    struct segment segment = {0};
    int status = instance_open(&instance, name);
    if (status == 0)
        status = instance_map(&instance, &segment);
    if (status == 0 && (mprotect(segment.header, segment.read_only_size, PROT_READ) < 0 ||
                        !(*out = client_create(&segment, NULL, reads))))
        status = fail_errno("mapping memory for the client");
    if (!*out) {
        instance_unmap(&segment);
        instance_close(&instance);
        return status;
    }
    (*out)->instance = instance;
    lock_clients();
    (*out)->next_in_process = clients_in_process;
    clients_in_process = *out;
    unlock_clients();
    return 0;
}

int due_open(const char *instance, const char *channel, const due_options *options,
             due_client **out)
{
    due_options chosen = options ? *options : (due_options){0};
    if (!out)
        return fail(DUE_EINVAL, "`out` is NULL");
    *out = NULL;
    int status = check_options(channel, &chosen);
    if (status == 0)
        status = map_instance(instance, channel, out);
    if (*out && !(chosen.flags & DUE_OPEN_INSPECT) &&
        (status = attach(*out, channel, &chosen)) < 0) {
        due_close(*out);
        *out = NULL;
    }
    return status;
}

static void forget(due_client *client)
{
    lock_clients();
    due_client **link = &clients_in_process;
    while (*link && *link != client)
        link = &(*link)->next_in_process;
    if (*link)
        *link = client->next_in_process;
    close_descriptors(client);
    unlock_clients();
}

void due_close(due_client *client)
{
    if (!client)
        return;
    struct client_host *host = client->host;
    record_leave(client);
    if (*client_abilities(client) & CAN_ARM)
        client_leave(client);
    forget(client);
    if (host)
        host->leave(client);
    else
        instance_unmap(&client->holder.segment);
    client_free(client);
}

int due_declare_channel(due_client *client, const char *name, due_channel *out)
{
    struct reply reply = {0};
    due_channel unwanted;
    out = out ? out : &unwanted;
    int status = due_find_channel(client, name, out);
    if (status != DUE_ENOCHANNEL || (status = client_check(client, CAN_ARM)) < 0)
        return status;
    if (client->host)
        status = client->host->declare(client, name, &reply.channel);
    else
        status = ask(client, REQUEST_DECLARE, name, false, &reply);
    if (status >= 0)
        *out = reply.channel;
    return status;
}
