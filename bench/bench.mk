# The benchmarks: one program for each subject, and bench/run.py to drive them.
# docs/performance.md gives the method. BENCH_FLAGS goes to the driver: see bench/run.py --help.

BENCH := $(BUILD)/bench
BENCH_SUBJECTS := duering rte_timer adapter libevent timerfd io_uring wheel spin
BENCH_PROGRAMS := $(addprefix $(BENCH)/,$(BENCH_SUBJECTS) duering-uncounted features)
BENCH_DRIVER := python3 -B bench/run.py --build $(BUILD)

bench_objects = $(call objects_of,$(wildcard $(addprefix bench/,$1)))
BENCH_OBJECTS := $(call bench_objects,harness/*.c subjects/*.c workloads/*.c features/*.c)
BENCH_WORKLOADS := $(call bench_objects,harness/harness.c subjects/defaults.c workloads/*.c)
BENCH_DUERING := $(call bench_objects,harness/instance.c subjects/duering.c)
BENCH_DPDK := $(call bench_objects,subjects/dpdk.c subjects/rte_timer.c subjects/adapter.c)

.PHONY: bench bench-matrix bench-smoke bench-programs check-bench-deps
bench: bench-programs
	$Q$(BENCH_DRIVER) $(BENCH_FLAGS)
bench-matrix: bench-programs
	$Q$(BENCH_DRIVER) --matrix $(BENCH_FLAGS)
bench-smoke: bench-programs
	$Q$(BENCH_DRIVER) --smoke $(BENCH_FLAGS)
bench-programs: $(BENCH_PROGRAMS) $(PROGRAM)

check-bench-deps:
	$(call require,libevent_core hiredis,,make deps bench)

# Link-time optimisation joins each subject to the workloads. The libraries stay outside it.
$(BENCH_OBJECTS): OBJECT_FLAGS += $(LTO_COMPILE) -fPIE
$(BENCH_OBJECTS): | check-bench-deps
$(BENCH_DPDK): OBJECT_FLAGS += $(DPDK_CPPFLAGS)

# Every timer library is linked statically, which is the faster way for each.
dpdk_archives = $(foreach name,$1,-l:librte_$(name).a)
BENCH_EAL := $(call dpdk_archives,eal telemetry kvargs) -lbsd -lnuma
$(BENCH)/rte_timer: BENCH_LIBS = $(call dpdk_archives,timer) $(BENCH_EAL)
$(BENCH)/adapter: BENCH_LIBS = -Wl,--whole-archive \
	$(call dpdk_archives,event_sw bus_vdev mempool_ring) -Wl,--no-whole-archive \
	$(call dpdk_archives,eventdev cryptodev ethdev meter net hash rcu timer mbuf mempool ring) \
	$(BENCH_EAL)
$(BENCH)/libevent: BENCH_LIBS = -l:libevent_core.a
$(BENCH)/io_uring: BENCH_LIBS = -l:liburing.a
$(BENCH)/features: BENCH_LIBS = -lhiredis

$(BENCH_PROGRAMS):
	$(call link,$(LTO_LINK),$(BENCH_LIBS) -ljson-c -lm)
$(addprefix $(BENCH)/,$(BENCH_SUBJECTS)): $(BENCH)/%: $(BUILD)/obj/bench/subjects/%.o $(BENCH_WORKLOADS)
$(BENCH)/rte_timer $(BENCH)/adapter: $(call bench_objects,subjects/dpdk.c)
$(BENCH)/duering: $(BENCH_DUERING) $(STATIC_LIB)
$(BENCH)/duering-uncounted: $(BENCH_DUERING) $(BENCH_WORKLOADS) $(BENCH)/uncounted/libduering.a
$(BENCH)/features: $(call bench_objects,harness/*.c features/*.c) $(STATIC_LIB)

# A second libduering, without the counters on its delivery path, shows what they cost.
$(BENCH)/uncounted/libduering.a: $(STATIC_LIB)
	$Q$(MAKE) --no-print-directory BUILD=$(@D) CPPFLAGS="$(CPPFLAGS) -DDUE_WITHOUT_COUNTERS" $@
	$Qtouch $@
