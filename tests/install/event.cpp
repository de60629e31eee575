// A user's C++17 program: it arms a timer and waits for the event.
#include <chrono>
#include <duering.h>
#include <iostream>
#include <memory>

using namespace std::chrono_literals;
using std::chrono::nanoseconds;

int main()
{
    due_client *opened = nullptr;
    if (int code = due_open(nullptr, "from-cpp", nullptr, &opened); code < 0) {
        std::cerr << due_explain(code) << '\n';
        return 1;
    }
    const std::unique_ptr<due_client, decltype(&due_close)> client(opened, due_close);

    due_spec spec{};
    spec.after = nanoseconds(1ms).count();
    due_timer timer = 0;
    due_event event{};
    const bool arrived = due_arm(client.get(), &spec, &timer) == 0 &&
                         due_wait(client.get(), &event, 1, nanoseconds(30s).count()) == 1 &&
                         event.timer == timer;
    std::cout << (arrived ? "C++ got its event\n" : "C++ got no event\n");
    return arrived ? 0 : 1;
}
