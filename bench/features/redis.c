/*
 * The peer for durable timers: a sorted set in a Redis of our own on loopback, with
 * `appendfsync always`. A batch goes as pipelined ZADDs, or as one ZADD with many members.
 */
#include "bench/features/features.h"

#include <hiredis/hiredis.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define MEMBERS_MAX 1000
#define NUMBER_BYTES 24

static int free_port(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int holder = socket(AF_INET, SOCK_STREAM, 0);
    require(bind(holder, (struct sockaddr *)&address, size) == 0 &&
                getsockname(holder, (struct sockaddr *)&address, &size) == 0,
            "no free port: %m");
    close(holder);
    return ntohs(address.sin_port);
}

static void require_own_server(redisContext *redis, pid_t server)
{
    char line[40];
    snprintf(line, sizeof line, "process_id:%d\r", server);
    redisReply *reply = redisCommand(redis, "INFO server");
    require(reply && reply->str && strstr(reply->str, line), "another program took the port");
    freeReplyObject(reply);
}

static redisContext *start_redis(void)
{
    int port = free_port();
    char port_text[NUMBER_BYTES];
    snprintf(port_text, sizeof port_text, "%d", port);
    /* clang-format off */
    const char *argv[] = {
        "redis-server", "--bind", "127.0.0.1", "--port", port_text, "--dir", setting_text("scratch"),
        "--appendonly", "yes", "--appendfsync", "always", "--save", "",
        "--auto-aof-rewrite-percentage", "0", "--loglevel", "warning", NULL};
    /* clang-format on */
    pid_t server = spawn(argv, STDERR_FILENO);
    for (int64_t give_up_ns = now_ns() + PATIENCE_NS; now_ns() < give_up_ns;) {
        sleep_until(now_ns() + 20 * MS);
        redisContext *redis = redisConnect("127.0.0.1", port);
        if (redis && !redis->err) {
            require_own_server(redis, server);
            return redis;
        }
        redisFree(redis);
    }
    errx(1, "redis-server does not answer");
}

/* Scores are deadlines in microseconds, which a double holds exactly. */
static void append_zadd(redisContext *redis, int64_t first_id, int members)
{
    static char numbers[2 * MEMBERS_MAX][NUMBER_BYTES];
    static const char *words[2 + 2 * MEMBERS_MAX] = {"ZADD", "timers"};
    int64_t now = now_ns();
    for (int i = 0; i < 2 * members; i++) {
        int64_t value = i % 2 ? first_id + i / 2 : (now + random_between(HOUR, 2 * HOUR)) / US;
        snprintf(numbers[i], NUMBER_BYTES, "%lld", (long long)value);
        words[2 + i] = numbers[i];
    }
    redisAppendCommandArgv(redis, 2 + 2 * members, words, NULL);
}

static int64_t integer_reply(redisContext *redis)
{
    void *answer;
    require(redisGetReply(redis, &answer) == REDIS_OK, "redis: %s", redis->errstr);
    const redisReply *reply = answer;
    require(reply->type == REDIS_REPLY_INTEGER, "redis: %s", reply->str);
    int64_t value = reply->integer;
    freeReplyObject(answer);
    return value;
}

void run_redis(void)
{
    int batch = (int)setting("batch");
    require(batch <= MEMBERS_MAX, "a batch holds at most %d", MEMBERS_MAX);
    int members = setting("pipelined") ? 1 : batch;
    redisContext *redis = start_redis();
    int64_t armed = 0;
    int64_t start_ns = now_ns();
    int64_t end_ns = start_ns + setting("duration_ns");
    do {
        for (int sent = 0; sent < batch; sent += members) {
            append_zadd(redis, armed + sent, members);
        }
        for (int sent = 0; sent < batch; sent += members) {
            require(integer_reply(redis) == members, "redis added too few");
        }
        armed += batch;
    } while (now_ns() < end_ns);
    report("per_second", (double)armed * 1e9 / (double)(now_ns() - start_ns));
    redisAppendCommand(redis, "ZCARD timers");
    require(integer_reply(redis) == armed, "redis lost timers");
    redisFree(redis);
}
