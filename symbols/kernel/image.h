/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The forms in which a Linux kernel is shipped: bzImage, arm64 Image, EFI zboot and plain ELF. */
#ifndef OVPROF_SYMBOLS_KERNEL_IMAGE_H
#define OVPROF_SYMBOLS_KERNEL_IMAGE_H

#include "base/buffer.h"
#include "base/error.h"
#include "symbols/build_id.h"

/* Replaces the contents of a file with the kernel inside it, if it is a wrapper. */
struct error *kernel_image_unwrap(buffer *contents);
/* The build id in a kernel's memory image. */
struct build_id kernel_image_build_id(struct cursor image);

#endif
