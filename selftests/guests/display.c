// SPDX-License-Identifier: MIT
/* display NODE: commits ten times to the first CRTC, which is lit, and waits for each out-fence. */
#include <libdrm/drm.h>
#include <poll.h>

#include "kmod/guest.h"

static uint32_t property_find(int card, uint32_t crtc, const char *name)
{
	uint32_t ids[64];
	uint64_t values[ARRAY_SIZE(ids)];
	struct drm_mode_obj_get_properties list = { (uintptr_t)ids, (uintptr_t)values,
						    ARRAY_SIZE(ids), crtc, DRM_MODE_OBJECT_CRTC };

	MUST(!ioctl(card, DRM_IOCTL_MODE_OBJ_GETPROPERTIES, &list));
	for (uint32_t i = 0; i < MIN(list.count_props, ARRAY_SIZE(ids)); i++) {
		struct drm_mode_get_property property = { .prop_id = ids[i] };

		MUST(!ioctl(card, DRM_IOCTL_MODE_GETPROPERTY, &property));
		if (!strcmp(property.name, name))
			return ids[i];
	}
	return 0;
}

int main(int argc, char **argv)
{
	uint32_t crtc = 0, one = 1, property;
	struct drm_mode_card_res resources = { .crtc_id_ptr = (uintptr_t)&crtc, .count_crtcs = 1 };
	struct pollfd fence = { .events = POLLIN };
	uint64_t value = (uintptr_t)&fence.fd;
	struct drm_mode_atomic commit = { .count_objs = 1,
					  .objs_ptr = (uintptr_t)&crtc,
					  .count_props_ptr = (uintptr_t)&one,
					  .props_ptr = (uintptr_t)&property,
					  .prop_values_ptr = (uintptr_t)&value };
	int card = argc > 1 ? open(argv[1], O_RDWR) : -1;

	MUST(!ioctl(card, DRM_IOCTL_SET_CLIENT_CAP,
		    &(struct drm_set_client_cap){ DRM_CLIENT_CAP_ATOMIC, 1 }));
	MUST(!ioctl(card, DRM_IOCTL_MODE_GETRESOURCES, &resources));
	property = property_find(card, crtc, "OUT_FENCE_PTR");
	for (int i = 0; i < 10; i++) {
		MUST(!ioctl(card, DRM_IOCTL_MODE_ATOMIC, &commit));
		MUST(poll(&fence, 1, -1) == 1 && !close(fence.fd));
	}
	return 0;
}
