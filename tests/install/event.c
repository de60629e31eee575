/* A user's C11 program: it arms a timer and waits for the event. */
#include <duering.h>
#include <stdio.h>
#include <string.h>

int main(void)
{
    due_client *client;
    int code = due_open(NULL, "from-c", NULL, &client);
    if (code < 0) {
        fprintf(stderr, "%s\n", due_explain(code));
        return 1;
    }
    const due_spec spec = {.after = 1000000, .tag = 7, .payload = "hello", .payload_size = 6};
    due_event event;
    int arrived = due_arm(client, &spec, NULL) == 0 &&
                  due_wait(client, &event, 1, INT64_C(30000000000)) == 1 && event.tag == 7 &&
                  strcmp(event.payload, "hello") == 0;
    due_close(client);
    puts(arrived ? "C got its event" : "C got no event");
    return !arrived;
}
