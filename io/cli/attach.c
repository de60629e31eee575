/* Opens, syncs and closes the client of a short-lived command. */
#include "io/cli/attach.h"

#include "core/nanos.h"
#include "io/cli/output.h"

#define SYNC_TIMEOUT_NS (30 * SECOND)

void detach(due_client **client)
{
    if (*client)
        due_close(*client);
}

int attach_briefly(const char *instance, due_client **out)
{
    int code = due_open(instance, NULL, &(due_options){.flags = DUE_OPEN_LAZY}, out);
    return code < 0 ? report_refusal(code) : EXIT_SUCCESS;
}

int report_refusal(int due_code)
{
    return due_code == DUE_EINVAL ? usage_error("%s", due_explain(due_code))
                                  : report_error(due_code);
}

int sync_changes(due_client *client)
{
    int code = due_sync(client, SYNC_TIMEOUT_NS);
    if (code >= 0 || code == DUE_ENOSTATE)
        return EXIT_SUCCESS;
    return report_failure("the change is made, but a reboot may undo it: %s", due_explain(code));
}

void json_add_timer(json_object *object, due_timer timer)
{
    json_add_uint(object, "timer", timer);
    json_add_text(object, "id", json_object_get_string(json_object_object_get(object, "timer")));
}
