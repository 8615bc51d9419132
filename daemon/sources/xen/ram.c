// SPDX-License-Identifier: GPL-2.0-or-later
#include "config.h"

#ifdef HAVE_XEN
#include "daemon/sources/xen/ram.h"

#include <sys/mman.h>

#include "daemon/introspect/paging.h"
#include "daemon/sources/xen/domains.h"

/* It must come after xenctrl.h. */
#include <xenforeignmemory.h>

struct xen_ram {
	struct guest_ram ram;
	xenforeignmemory_handle *handle;
	int32_t domain;
	struct mapped_page {
		xen_pfn_t frame;
		void *bytes; /* or NULL */
	} pages[251];
};

static void unmap(const struct xen_ram *r, struct mapped_page *page)
{
	if (page->bytes)
		xenforeignmemory_unmap(r->handle, take(page->bytes), 1);
}

/* A paravirtualized guest's page tables hold the machine's frames. Xen maps only the guest's own.
 */
static bool read_ram(struct guest_ram *ram, uint64_t address, void *data, size_t len)
{
	struct xen_ram *r = container_of(ram, struct xen_ram, ram);
	xen_pfn_t frame = address / GUEST_PAGE_SIZE;
	struct mapped_page *page = &r->pages[frame % ARRAY_SIZE(r->pages)];

	if (!page->bytes || page->frame != frame) {
		unmap(r, page);
		*page = (struct mapped_page){ frame,
					      xenforeignmemory_map(r->handle, r->domain, PROT_READ,
								   1, &frame, NULL) };
	}
	return page->bytes &&
	       memcpy(data, (const char *)page->bytes + address % GUEST_PAGE_SIZE, len);
}

static void close_ram(struct guest_ram *ram)
{
	struct xen_ram *r = container_of(ram, struct xen_ram, ram);

	array_for_each(page, r->pages)
		unmap(r, page);
	xenforeignmemory_close(r->handle);
	free(r);
}

struct guest_ram *xen_ram_open(int32_t domain)
{
	xenforeignmemory_handle *handle = xenforeignmemory_open(&xen_silent_logger, 0);

	if (!handle)
		return NULL;
	struct xen_ram *r = new0(struct xen_ram);

	*r = (struct xen_ram){ { read_ram, close_ram }, handle, .domain = domain };
	return &r->ram;
}
#endif
