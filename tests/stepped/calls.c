/* Makes one call of the library, and tells the ledger before and after. */
#include <inttypes.h>

#include "tests/stepped/audit.h"

static const char *const names[] = {
    "",           "arm",          "cancel",      "rearm",        "set urgent", "ack",
    "cancel key", "cancel group", "close group", "reopen group", "poll",       "close",
};

static int poll_events(struct party *reader)
{
    due_event events[MOST_EVENTS];
    struct sighting staged = world.staged;
    int count = due_poll(reader->client, events, 1 + (int)random_below(MOST_EVENTS));
    for (int i = 0; i < count; i++) {
        trace("client %d gets timer %" PRIu64 " at %" PRId64 ", occurrence %" PRIu64 "+%" PRIu64
              ", delivery %u",
              party_number(reader), events[i].tag, events[i].at, events[i].occurrence,
              events[i].missed, events[i].deliveries);
        ledger_delivered(reader, &events[i]);
        audit_order(reader, &events[i], count - i, staged);
    }
    return count;
}

static int call_library(struct party *actor, struct call *call, due_timer *id)
{
    char payload[MOST_PAYLOAD];
    due_client *client = actor->client;
    due_spec spec = call->spec;
    switch (call->kind) {
    case CALL_ARM:
        fill_payload(spec.tag, payload);
        spec.payload = payload;
        return due_arm(client, &spec, id);
    case CALL_CANCEL:
        return due_cancel(client, *id);
    case CALL_REARM:
        return due_rearm(client, *id, spec.at);
    case CALL_URGENT:
        return due_set_urgent(client, *id, spec.flags & DUE_URGENT);
    case CALL_ACK:
        return due_ack(client, *id);
    case CALL_CANCEL_KEY:
        return due_cancel_key(client, spec.to, spec.key);
    case CALL_CANCEL_GROUP:
        return due_cancel_group(client, spec.group);
    case CALL_CLOSE_GROUP:
        return due_close_group(client, spec.group);
    case CALL_REOPEN_GROUP:
        return due_reopen_group(client, spec.group);
    case CALL_POLL:
        return poll_events(actor);
    default:
        actor->attached = false;
        world.closes++;
        due_close(client);
        return 0;
    }
}

void make_call(struct party *actor, struct call call)
{
    const due_spec *spec = &call.spec;
    if (!ledger_begin(actor, &call))
        return;
    actor->current = call;
    due_timer id = records[call.timer].id;
    if (call.kind != CALL_POLL)
        trace("client %d begins %s: timer %u at %" PRId64 " to %u flags %#x key %" PRIu64
              " group %" PRIu64 " every %" PRId64 " lease %" PRId64 " payload %u",
              party_number(actor), names[call.kind], call.timer, spec->at, spec->to, spec->flags,
              spec->key, spec->group, spec->every, spec->lease, spec->payload_size);
    int status = call_library(actor, &call, &id);
    trace("client %d ends %s: %d, slot %u", party_number(actor), names[call.kind], status,
          id_index(id));
    actor->current.kind = CALL_NONE;
    ledger_end(actor, &call, status, id);
    if (spec->key)
        audit_keys();
}
