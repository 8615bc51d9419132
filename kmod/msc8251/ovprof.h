/* SPDX-License-Identifier: MIT OR GPL-2.0-or-later */
/*
 * ovprof's driver for the MSC8251's performance monitor. To use it, link monitor.c and
 * ../firmware/agent.c into your firmware, and implement the functions in ../firmware/board.h.
 * Defining OVPROF_DISABLE compiles out the driver and all calls to it.
 */
#ifndef OVPROF_KMOD_MSC8251_OVPROF_H
#define OVPROF_KMOD_MSC8251_OVPROF_H

#include "../firmware/board.h"

#ifndef OVPROF_DISABLE
struct ovprof_request;

/*
 * Starts the driver. After this call, the monitor interrupts about a thousand times a second, and
 * the driver checks for a request from the host at each interrupt.
 *
 * @clock_hz is the rate at which PMC0 counts. @identity points to at most 36 constant bytes that
 * differ in every build, such as the GNU build id note. It may be NULL.
 */
void ovprof_init(uint32_t clock_hz, const void *identity, size_t identity_size);

/* Call this from the monitor's interrupt handler. @pc is the interrupted address. */
void ovprof_interrupt(uint32_t pc);

/* Call this instead of ovprof_interrupt() to allow call stacks. Also set the stack_end hook. */
void ovprof_interrupt_at(const struct ovprof_interrupted *at);

/*
 * Mark a region of code. If the request has OVPROF_REGIONS_ONLY (ovprof's --region option), events
 * are counted only inside regions, and each pass is measured.
 *
 * @name must be a constant string. Pass the result to ovprof_region_leave(). Different regions may
 * nest and overlap. A call that preempts another call to the driver does nothing, and is reported.
 */
unsigned int ovprof_region_enter(const char *name);
void ovprof_region_leave(unsigned int region);

/* The same, for one region whose name is "unnamed". */
void ovprof_region_begin(void);
void ovprof_region_end(void);

/* Starts or stops the counters without a host. Read the results later from a memory dump. A call
 * that preempts another call to the driver does nothing. */
void ovprof_arm(const struct ovprof_request *request);

/*
 * Returns the total of a slot of the armed request, since it was armed. Slot 0 is the clock. A call
 * that preempts another call to the driver returns the total as of that other call.
 */
uint64_t ovprof_read(uint32_t slot);
#else
#define ovprof_init(clock_hz, identity, identity_size) ((void)0)
#define ovprof_interrupt(pc) ((void)(pc))
#define ovprof_interrupt_at(...) ((void)(__VA_ARGS__))
#define ovprof_region_enter(name) ((void)(name), 0u)
#define ovprof_region_leave(region) ((void)(region))
#define ovprof_region_begin() ((void)0)
#define ovprof_region_end() ((void)0)
#define ovprof_arm(request) ((void)(request))
#define ovprof_read(slot) ((void)(slot), (uint64_t)0)
#endif

#endif
