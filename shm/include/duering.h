/*
 * duering: timers in shared memory that outlive, cross and watch processes.
 *
 * Times are int64_t nanoseconds, on CLOCK_MONOTONIC unless a spec names another clock. Calls return
 * 0 or a count, or a negative DUE_E* code. Zero is the default of every field of every struct, and
 * reserved fields must stay zero.
 */
#ifndef DUERING_H
#define DUERING_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

#define DUE_VERSION "0.1.0"
#define DUE_NEVER INT64_MAX
#define DUE_NAME_MAX 63       /* of an instance or a channel: letters, digits and . _ - : @ + */
#define DUE_PAYLOAD_INLINE 16 /* a longer payload takes further slots of the table */
#define DUE_PAYLOAD_MAX 65536
#define DUE_NO_CHANNEL UINT32_MAX /* what a failed look-up leaves; no call accepts it */

/* One thread at a time. In a forked child every call fails, and close is local. */
typedef struct due_client due_client;
typedef struct due_calendar due_calendar;
typedef struct due_sim due_sim;
typedef uint64_t due_timer;   /* valid in every process of the instance; never 0; below 2^63 */
typedef uint32_t due_channel; /* 0 means the caller's own */

/* ---- Errors ---- */

enum {
    DUE_ENOTPENDING = -1, /* delivered, cancelled, or never armed */
    DUE_EFULL = -2,       /* no slot, quota, client place or channel is left */
    DUE_EBUSY = -3,       /* the channel has a reader */
    DUE_EEXIST = -4,      /* the key is armed already */
    DUE_ENODAEMON = -5,
    DUE_EINVAL = -6,
    DUE_ENOCHANNEL = -7,
    DUE_EVERSION = -8,    /* the instance has another memory layout */
    DUE_EACCES = -9,      /* the instance is not ours to use, or not to be trusted */
    DUE_EFORKED = -10,    /* the client belongs to the parent process */
    DUE_EDESTROYED = -11, /* the instance was destroyed */
    DUE_ECLOSED = -12,    /* the group is closed */
    DUE_ETRIPPED = -13,   /* a DUE_FIRE_ON_EXIT timer is past its deadline, and will fire */
    DUE_ENOSTATE = -14,   /* the instance has no state directory */
    DUE_EIO = -15,        /* the journal could not be written */
    DUE_ETIMEDOUT = -16,
    DUE_ESYSTEM = -17, /* a system call failed */
};

const char *due_strerror(int code);

/* The particular cause, if `code` is what this thread's last failed call returned. */
const char *due_explain(int code);

/* ---- Clients and channels ---- */

enum {
    DUE_OPEN_NO_SPIN = 1 << 0, /* sleep right up to each deadline */
    DUE_OPEN_LAZY = 1 << 1,    /* open faster, and take page faults later: for short-lived tools */
    DUE_OPEN_GUEST = 1 << 2,   /* DUE_EEXIST if any reader but a guest has had the channel */
    DUE_OPEN_INSPECT = 1 << 3, /* only look up and list; needs no daemon and no client place */
};

typedef struct due_options {
    int64_t spin_ns;     /* a sleeping reader spins for this last stretch; default 100 us */
    int64_t patience_ns; /* with a daemon that is starting or stopped; default 10 s */
    uint32_t flags;      /* DUE_OPEN_* */
    uint32_t reserved[11];
} due_options;

/*
 * `instance`, `channel` and `options` may be NULL: $DUERING_NAME or "default", a client that only
 * arms, the defaults. Creates the channel, or takes it over from a reader that has died.
 */
int due_open(const char *instance, const char *channel, const due_options *options,
             due_client **out);
void due_close(due_client *client);

/* Never creates: a misspelt name gives DUE_ENOCHANNEL and leaves DUE_NO_CHANNEL. */
int due_find_channel(due_client *client, const char *name, due_channel *out);

/* Makes a channel ahead of its reader. Returns 1 if it is new, 0 if it was there. */
int due_declare_channel(due_client *client, const char *name, due_channel *out);

int due_channel_name(due_client *client, due_channel channel, char out[DUE_NAME_MAX + 1]);

typedef struct due_health_report {
    int64_t heartbeat_age_ns; /* a serving daemon beats about every millisecond */
    uint64_t backlog;         /* events on their way to this reader, due or within the lead */
    uint64_t reserved[6];
} due_health_report;

/* Makes no system call. */
int due_health(due_client *client, due_health_report *out);

/* ---- Clocks ---- */

enum { DUE_MONOTONIC, DUE_UTC, DUE_TAI };

int64_t due_now(due_client *client);
int64_t due_now_on(due_client *client, uint32_t clock);

typedef struct due_clock_report {
    int64_t estimated_error_ns;
    int64_t max_error_ns;
    int32_t tai_offset_s; /* 0 until a time daemon sets it */
    uint32_t synchronised;
    uint64_t reserved[5];
} due_clock_report;

/* What the kernel believes about its wall clock. */
int due_clock_status(due_client *client, due_clock_report *out);

/* ---- Arming ---- */

enum {
    DUE_URGENT = 1 << 0,         /* overtakes every normal event */
    DUE_FIRE_ON_EXIT = 1 << 1,   /* fires at once when the arming client dies or closes */
    DUE_CANCEL_ON_EXIT = 1 << 2, /* is cancelled then */
    DUE_ACK = 1 << 3,            /* stays held after delivery, until due_ack or a cancel */
    DUE_DURABLE = 1 << 4,        /* survives a reboot, once due_sync has returned */
    DUE_EACH_PERIOD = 1 << 5,    /* missed periods come one by one instead of folded */
    DUE_REPLACE = 1 << 6,        /* cancels the timer that has this key */
};

typedef struct due_spec {
    int64_t at; /* deadline = (at, or now if 0) + after; a past one is due at once */
    int64_t after;
    int64_t every; /* period, 1 us or more; without at and after, the first is one period away */
    uint64_t tag;  /* comes back in the event */
    const void *payload; /* copied at arm */
    uint32_t payload_size;
    due_channel to;
    uint32_t flags;
    uint32_t clock;     /* of at and until */
    uint64_t key;       /* the caller's own name for the timer, unique in its channel */
    uint64_t group;     /* the caller's own number for timers that are cancelled together */
    uint64_t count;     /* a repeating timer ends after this many occurrences, */
    int64_t until;      /* or with the last one at or before this time */
    int64_t late_limit; /* an event later than this is marked DUE_EVENT_EXPIRED */
    int64_t lease;      /* with DUE_ACK: the event comes again after this long */
    const due_calendar *calendar; /* copied at arm; fires after (at + after), on DUE_UTC */
    uint64_t reserved[2];
} due_spec;

/* `out` may be NULL. With DUE_EEXIST it gets the timer that has the key; with other errors, 0. */
int due_arm(due_client *client, const due_spec *spec, due_timer *out);

/* Arms in order until one fails. Returns how many were armed, or the error of the first. */
int due_arm_batch(due_client *client, const due_spec *specs, int count, due_timer *out);

int due_cancel(due_client *client, due_timer timer);

/* Returns how many were cancelled. `results`, unless NULL, gets each one's code. */
int due_cancel_batch(due_client *client, const due_timer *timers, int count, int *results);

/*
 * The id stays the same. `at` is on the timer's own clock, and 0 means now. A periodic timer's
 * whole grid moves. A held event is put off: it comes again then, with its delivery count kept.
 */
int due_rearm(due_client *client, due_timer timer, int64_t at);
int due_rearm_after(due_client *client, due_timer timer, int64_t after);

/* Ends a held event. A repeating timer goes on to its next occurrence. */
int due_ack(due_client *client, due_timer timer);

int due_set_urgent(due_client *client, due_timer timer, int urgent);

/* ---- Keys and groups ---- */

int due_find_key(due_client *client, due_channel channel, uint64_t key, due_timer *out);
int due_cancel_key(due_client *client, due_channel channel, uint64_t key);

/* Constant time, and as definite as due_cancel. */
int due_cancel_group(due_client *client, uint64_t group);

/* The kill switch: cancels the group, and arms into it fail with DUE_ECLOSED until it reopens. */
int due_close_group(due_client *client, uint64_t group);
int due_reopen_group(due_client *client, uint64_t group);

/* Walks the table. Returns how many timers the group has. */
int due_set_group_urgent(due_client *client, uint64_t group, int urgent);

/* ---- Calendars ---- */

/*
 * `cron` has five fields, or six with seconds first. `zone` is an IANA name. `holidays` is NULL, or
 * local dates such as "2027-12-24,2027-12-31" on which nothing fires. Reads the zone's file.
 */
int due_calendar_open(const char *cron, const char *zone, const char *holidays, due_calendar **out);
void due_calendar_close(due_calendar *calendar);

/* The first firing later than `after`, in UTC, or DUE_NEVER. */
int64_t due_calendar_next(const due_calendar *calendar, int64_t after);

/* ---- Reading ---- */

enum {
    DUE_EVENT_URGENT = 1 << 0,
    DUE_EVENT_INHERITED = 1 << 1, /* armed before this reader attached */
    DUE_EVENT_HELD = 1 << 2,      /* awaits due_ack */
    DUE_EVENT_LAST = 1 << 3,      /* of a repeating timer */
    DUE_EVENT_EXPIRED = 1 << 4,   /* later than its late_limit */
    DUE_EVENT_RESTORED = 1 << 5,  /* came back from the journal: may have been delivered before */
};

enum { DUE_REASON_DEADLINE, DUE_REASON_DIED, DUE_REASON_CLOSED };

typedef struct due_event {
    due_timer timer;
    int64_t at; /* of the oldest period, if several are folded */
    uint64_t tag;
    uint64_t missed;     /* further periods folded into this event */
    const void *payload; /* valid until this client's next poll, dispatch, wait or close */
    uint32_t payload_size;
    uint32_t flags; /* DUE_EVENT_* */
    uint64_t key;
    uint64_t group;
    uint64_t occurrence; /* from 0 */
    uint32_t deliveries; /* from 1; stops at 255 */
    uint16_t clock;
    uint16_t reason; /* DUE_REASON_* */
    uint64_t reserved[2];
} due_event;

typedef void due_handler(due_client *client, const due_event *event, void *context);

/* Never blocks. Every event that it returns is delivered: too late for a cancel. */
int due_poll(due_client *client, due_event *out, int max);

/*
 * Like due_poll, but claims each event just before its handler runs, so that a handler's cancel
 * stops the next one. A handler may make any call but due_close.
 */
int due_dispatch(due_client *client, due_handler *handler, void *context, int max);

/*
 * Returns 0 after `timeout_ns` (negative or DUE_NEVER: no limit), or early on a signal. Returns
 * DUE_ENODAEMON at once when the daemon dies, and then in place of each 0 until one serves again.
 */
int due_wait(due_client *client, due_event *out, int max, int64_t timeout_ns);

/* For epoll or io_uring loops. Only due_before_sleep makes it unreadable: never read from it. */
int due_fd(due_client *client);

/*
 * Call before each sleep on due_fd. Returns how long the loop may sleep: 0 to poll again at once,
 * or up to DUE_NEVER. The descriptor becomes readable by then, so a loop may ignore the figure.
 * Returns DUE_ENODAEMON once for each death of the daemon.
 */
int64_t due_before_sleep(due_client *client);

/* ---- Looking at pending timers ---- */

typedef struct due_info {
    due_timer timer;
    due_spec
        spec; /* `at` is the next deadline. The payload lasts until the next look-up or list. */
    uint64_t occurrence;
    int64_t held_since;  /* on the timer's clock, if held */
    uint32_t deliveries; /* so far */
    uint32_t slots;      /* of the table, 64 bytes each */
    uint8_t held;
    uint8_t has_calendar; /* spec.calendar is always NULL */
    uint8_t reserved[30];
} due_info;

int due_lookup(due_client *client, due_timer timer, due_info *out);

/*
 * Lists a channel's pending and held timers, in no particular order. Start with *cursor at 0, and
 * call until it returns 0.
 */
int due_list(due_client *client, due_channel channel, uint64_t *cursor, due_info *out, int max);
int due_list_all(due_client *client, uint64_t *cursor, due_info *out, int max);

/* ---- Durability ---- */

/* Returns once every change made so far to a DUE_DURABLE timer is on disk. */
int due_sync(due_client *client, int64_t timeout_ns);

/* The polled form: due_sync_poll returns 1 when the ticket is on disk, and 0 until then. */
int due_sync_start(due_client *client, uint64_t *ticket);
int due_sync_poll(due_client *client, uint64_t ticket);

/* ---- Retries ---- */

/* Decides when a failed DUE_ACK event comes again. One thread at a time. */
typedef struct due_retrier due_retrier;

enum {
    DUE_RETRY_LEARN = 1 << 0, /* learn the delays from the outcomes of each kind of task */
    DUE_RETRY_NO_JITTER = 1 << 1,
};

typedef struct due_retry_policy {
    int64_t min_delay;       /* the first delay of the back-off; default 100 ms */
    int64_t max_delay;       /* default 5 minutes */
    int64_t attempt_cost;    /* the waiting that one attempt is worth; default 10 x min_delay */
    double factor;           /* from one delay to the next; default 2 */
    double jitter;           /* a delay grows at random by up to this share; default 0.5 */
    uint64_t seed;           /* of the jitter; default random */
    uint32_t max_attempts;   /* the first included, at most 255; default 20 */
    uint32_t flags;          /* DUE_RETRY_* */
    due_channel dead_letter; /* gets the tasks that have used their attempts; default none */
    uint32_t reserved[9];
} due_retry_policy;

/* `policy` may be NULL. */
int due_retrier_open(const due_retry_policy *policy, due_retrier **out);
void due_retrier_close(due_retrier *retrier);

/* Acknowledges a held event. `kind` is the caller's own number for tasks that fail alike. */
int due_retry_succeeded(due_client *client, due_retrier *retrier, const due_event *event,
                        uint64_t kind);

/*
 * Puts a held event off, and returns the delay. After the last attempt it returns 0: the event is
 * acknowledged, once the dead-letter channel has a copy. After an error the event is as it was.
 */
int64_t due_retry_failed(due_client *client, due_retrier *retrier, const due_event *event,
                         uint64_t kind);

/* ---- The simulated clock ---- */

typedef struct due_sim_options {
    int64_t start;    /* the first due_now */
    int64_t utc;      /* the UTC time then */
    uint32_t timers;  /* default 65,536 */
    uint32_t clients; /* default 16 */
    int32_t tai_offset_s;
    uint32_t reserved[9];
} due_sim_options;

/* A private instance in this process. It and its clients belong to one thread at a time. */
int due_sim_open(const due_sim_options *options, due_sim **out);

/* Close its clients first: any that remain fail with DUE_EDESTROYED. */
void due_sim_close(due_sim *sim);

/* due_open for a simulation. On such a client, due_wait moves the clock instead of sleeping. */
int due_sim_attach(due_sim *sim, const char *channel, due_client **out);

/* From now on the simulation dispatches this client's events as they fall due. */
int due_sim_set_handler(due_client *client, due_handler *handler, void *context);

/*
 * Moves the clock to `until`, stopping at each deadline to run handlers. Returns 0 there, or 1
 * earlier, when an event falls due for a client without a handler. Poll it then: the clock does not
 * stop for the events behind one that is left waiting.
 */
int due_sim_advance(due_sim *sim, int64_t until);

/* Steps UTC and TAI. */
int due_sim_step_clock(due_sim *sim, int64_t by);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
