/* What commands that act as a client share. A call that returns an exit status has reported. */
#pragma once

#include <duering.h>
#include <json-c/json.h>

/* Closes a client at the end of its block. */
#define SCOPED_CLIENT __attribute__((cleanup(detach))) due_client
void detach(due_client **client);

/* Opens a client that only arms, without touching the whole segment first. */
int attach_briefly(const char *instance, due_client **out);

/* Like report_error, but an argument that the library refuses is wrong usage. */
int report_refusal(int due_code);

/* Waits until changes to durable timers are on disk, if the instance has a state directory. */
int sync_changes(due_client *client);

/* Adds "timer", and "id" with the same as text, for readers that round large numbers. */
void json_add_timer(json_object *object, due_timer timer);
