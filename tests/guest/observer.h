/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Samples a model guest with the recorder's own code, from the copy at the interrupt to a stack
 * with names. It stands in for a source and for the pipeline, and runs each job at once.
 */
#ifndef OVPROF_TESTS_GUEST_OBSERVER_H
#define OVPROF_TESTS_GUEST_OBSERVER_H

#include "daemon/guests/domains.h"
#include "tests/guest/model.h"

struct observer;

/* Returns once the guest's memory has been searched. It takes the contents of @finder. */
struct observer *observer_create(struct model *model, struct finder *finder, bool with_stacks);
void observer_destroy(struct observer *observer);
DEFINE_CLEANUP(struct observer, observer_destroy)

/* Takes a sample of the model's registers. It waits, as in a ring, until the next drain. */
void observer_sample(struct observer *observer);
/* Makes the last sample miss the next drain. */
void observer_delay_last(struct observer *observer);
/*
 * Returns a line for each sample, like "7 name: leaf caller root whole". A frame with no name is
 * "?", and the last word is how the stack ends. The text is valid until the next call.
 */
const char *observer_drain(struct observer *observer);
/* Lets a moment pass, and starts the jobs that are due. */
void observer_idle(struct observer *observer);
/* Ends the recording, which adds the last notes. */
void observer_finish(struct observer *observer);
/* The path of the last sample's image. */
const char *observer_last_image(const struct observer *observer);
const struct notes *observer_notes(const struct observer *observer);

#endif
