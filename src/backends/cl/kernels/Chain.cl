// A launch takes the host longer than a small kernel takes the device. So kernels that follow each other can share one, as
// a *chain*: some *guests*, which are functions, and then their *host*. Each of its work-groups takes a ticket. The first
// tickets are the work-groups of the first guest, and so on. A work-group waits until those of all earlier kernels have
// finished. Since these have their tickets, they have started, and so it can't wait for ever.
//
// A template is written with the four macros at the end, which codegen/Chain.cpp defines anew for each role.

#define LAUNCHED kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void NAME

#define LONE_KERNEL LAUNCHED(KERNEL_PARAMETERS SIZE_PARAMETERS)
#define LONE_GROUP_ID ((uint)get_group_id(0))

#define GUEST_KERNEL static void NAME(KERNEL_PARAMETERS, uint guestGroup SIZE_PARAMETERS)
#define GUEST_GROUP_ID guestGroup

// `guestItems` has each guest's count of work-items. Where all are 0, the host runs alone.
#define HOST_KERNEL                                                                                                    \
    LAUNCHED(global char* counters, ulong countersAt, GUEST_BUFFERS, KERNEL_PARAMETERS, GUEST_NUMBERS SIZE_PARAMETERS)
#define HOST_GROUP_ID (ticket - guestGroups)

// Each counter has a cache line. The set for the next chain is 256 bytes before or after this one's.
#define TICKETS(set) ((global uint*)(counters + (set)))
#define FINISHED_GROUPS(set) ((global uint*)(counters + (set) + 128))

// Only the host's own work-groups get past this.
#define HOST_RUN_GUESTS                                                                                                \
    local uint sharedTicket;                                                                                           \
    uint ticket = get_group_id(0);                                                                                     \
    uint guestGroups = 0;                                                                                              \
    if (get_global_id(0) == 0) {                                                                                       \
        *TICKETS(countersAt ^ 256) = *FINISHED_GROUPS(countersAt ^ 256) = 0;                                           \
    }                                                                                                                  \
    if ((guestItems.x | guestItems.y | guestItems.z | guestItems.w) != 0) {                                            \
        if (get_local_id(0) == 0) {                                                                                    \
            sharedTicket = atomic_inc(TICKETS(countersAt));                                                            \
        }                                                                                                              \
        barrier(CLK_LOCAL_MEM_FENCE);                                                                                  \
        ticket = sharedTicket;                                                                                         \
    }                                                                                                                  \
    EACH_GUEST

#define RUN_GUEST(items, call)                                                                                         \
    if (HOST_GROUP_ID < (items + GROUP_SIZE - 1) / GROUP_SIZE) {                                                       \
        HOST_AWAIT_GUESTS;                                                                                             \
        call;                                                                                                          \
        barrier(CLK_GLOBAL_MEM_FENCE);                                                                                 \
        if (get_local_id(0) == 0) {                                                                                    \
            ReleaseAndCount(FINISHED_GROUPS(countersAt));                                                              \
        }                                                                                                              \
        return;                                                                                                        \
    }                                                                                                                  \
    guestGroups += (items + GROUP_SIZE - 1) / GROUP_SIZE;

// It must come before a kernel touches any tensor but its packed constants.
#define HOST_AWAIT_GUESTS                                                                                              \
    if (guestGroups != 0) {                                                                                            \
        while (get_local_id(0) == 0 && LoadAndAcquire(FINISHED_GROUPS(countersAt)) < guestGroups) {                    \
        }                                                                                                              \
        barrier(CLK_GLOBAL_MEM_FENCE);                                                                                 \
    }

#define KERNEL LONE_KERNEL
#define GROUP_ID LONE_GROUP_ID
#define RUN_GUESTS
#define AWAIT_GUESTS

// A work-item's place among all of its kernel's.
#define ITEM_ID (GROUP_ID * GROUP_SIZE + (uint)get_local_id(0))
