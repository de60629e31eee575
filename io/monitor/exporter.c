/* Serves a monitor's metrics over HTTP, on the one thread that also takes its samples. */
#include "io/monitor/exporter.h"

#include <errno.h>
#include <microhttpd.h>
#include <netdb.h>
#include <string.h>
#include <unistd.h>

#include "io/cli/output.h"
#include "io/cli/signals.h"
#include "io/monitor/report.h"

enum { CONNECTION_LIMIT = 64, IDLE_SECONDS = 10 };

struct endpoint {
    char host[NI_MAXHOST], port[NI_MAXSERV];
};

static bool parse_endpoint(const char *address, struct endpoint *out)
{
    const char *colon = strrchr(address, ':'), *port = colon ? colon + 1 : address;
    size_t length = colon ? (size_t)(colon - address) : 0, digits = strspn(port, "0123456789");
    if (length > 2 && address[0] == '[' && address[length - 1] == ']')
        address++, length -= 2;
    else if (memchr(address, ':', length))
        return false;
    if (!digits || digits > 5 || port[digits] || strtol(port, NULL, 10) > UINT16_MAX ||
        length >= sizeof out->host)
        return false;
    snprintf(out->host, sizeof out->host, "%.*s", length ? (int)length : NI_MAXHOST - 1,
             length ? address : "127.0.0.1");
    snprintf(out->port, sizeof out->port, "%s", port);
    return true;
}

/* Returns the socket, or -1 with `cause` set. */
static int listen_on(const struct endpoint *endpoint, const char **cause)
{
    struct addrinfo wanted = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, *found;
    int code = getaddrinfo(endpoint->host, endpoint->port, &wanted, &found);
    if (code != 0) {
        *cause = gai_strerror(code);
        return -1;
    }
    int fd = socket(found->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
        bind(fd, found->ai_addr, found->ai_addrlen) < 0 || listen(fd, CONNECTION_LIMIT) < 0) {
        *cause = strerror(errno);
        if (fd >= 0)
            close(fd);
        fd = -1;
    }
    freeaddrinfo(found);
    return fd;
}

/* Asks the socket, because port 0 lets the kernel choose. */
static void announce(int fd)
{
    struct sockaddr_storage address = {0};
    socklen_t size = sizeof address;
    struct endpoint bound = {0};
    getsockname(fd, (struct sockaddr *)&address, &size);
    getnameinfo((struct sockaddr *)&address, size, bound.host, sizeof bound.host, bound.port,
                sizeof bound.port, NI_NUMERICHOST | NI_NUMERICSERV);
    bool six = address.ss_family == AF_INET6;
    fprintf(stderr, "duering metrics: serving http://%s%s%s:%s/metrics\n", six ? "[" : "",
            bound.host, six ? "]" : "", bound.port);
}

/* A scrape gets fresh counters, but is no sample: baselines do not depend on who asks how often. */
static unsigned write_answer(FILE *to, struct monitor *monitor, const char *method,
                             const char *path)
{
    if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0) {
        fputs("Use GET.\n", to);
        return MHD_HTTP_METHOD_NOT_ALLOWED;
    }
    if (strcmp(path, "/metrics") != 0 && strcmp(path, "/") != 0) {
        fputs("The metrics are at /metrics.\n", to);
        return MHD_HTTP_NOT_FOUND;
    }
    int code = observer_look(&monitor->observer);
    if (code < 0 && code != DUE_ENODAEMON) {
        fprintf(to, "%s\n", due_explain(code));
        return MHD_HTTP_SERVICE_UNAVAILABLE;
    }
    write_prometheus(to, &monitor->observer.snapshot);
    return MHD_HTTP_OK;
}

static enum MHD_Result answer(void *monitor, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_size, void **state)
{
    (void)version, (void)upload, (void)upload_size, (void)state;
    char *body = NULL;
    size_t size = 0;
    FILE *to = open_memstream(&body, &size);
    if (!to)
        return MHD_NO;
    unsigned status = write_answer(to, monitor, method, path);
    struct MHD_Response *response =
        fclose(to) == 0 ? MHD_create_response_from_buffer(size, body, MHD_RESPMEM_MUST_COPY) : NULL;
    free(body);
    if (!response)
        return MHD_NO;
    MHD_add_response_header(response, "Content-Type", "text/plain; version=0.0.4; charset=utf-8");
    MHD_add_response_header(response, "Allow", "GET, HEAD");
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

int export_metrics(struct monitor *monitor, const char *address)
{
    struct endpoint endpoint;
    if (!parse_endpoint(address, &endpoint))
        return usage_error("--listen '%s': expected PORT, HOST:PORT or [IPV6]:PORT", address);
    const char *cause = NULL;
    int fd = listen_on(&endpoint, &cause);
    if (fd < 0)
        return report_failure("cannot listen on %s port %s: %s", endpoint.host, endpoint.port,
                              cause);
    struct MHD_Daemon *server =
        MHD_start_daemon(MHD_USE_EPOLL, 0, NULL, NULL, answer, monitor, MHD_OPTION_LISTEN_SOCKET,
                         fd, MHD_OPTION_CONNECTION_LIMIT, CONNECTION_LIMIT,
                         MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, MHD_OPTION_END);
    if (!server)
        return report_failure("cannot start the HTTP server: %s", strerror(errno));
    stop_on_signals();
    announce(fd);
    while (!stop_requested) {
        MHD_run_wait(server, monitor_wait_ms(monitor));
        monitor_tick(monitor);
    }
    MHD_stop_daemon(server);
    return EXIT_SUCCESS;
}
