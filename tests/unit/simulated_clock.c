/* Moving the simulated clock in awkward ways, and where it might part from a live instance. */
#include "tests/support/simulation.h"

TestSuite(simulated_clock, .init = simulation_open, .fini = simulation_close, .timeout = 60);

static void close_simulation(due_client *client, const due_event *event, void *context)
{
    (void)client, (void)event, (void)context;
    due_sim_close(simulation);
    simulation = NULL;
}

Test(simulated_clock, closing_it_in_a_handler_ends_the_advance)
{
    arm(desk, .every = MILLISECOND);
    expect_code(due_sim_set_handler(desk, close_simulation, NULL), 0);
    expect_code(due_sim_advance(simulation, SECOND), DUE_EDESTROYED);
}
