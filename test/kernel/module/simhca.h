/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * simhca is an InfiniBand adapter for tests. It has one port, with QP0, QP1 and
 * unreliable datagram queues, and neither a wire nor a management agent: both
 * belong to the process that opened /dev/simhca. Each open is one adapter.
 */
#ifndef SIMHCA_H
#define SIMHCA_H

#include <linux/skbuff.h>
#include <rdma/ib_mad.h>
#include <rdma/ib_verbs.h>

#define SIMHCA_MTU 4096
#define SIMHCA_PKEYS 128

/* One read or write moves one frame. Integers are in host order. */
enum simhca_kind {
	SIMHCA_PACKET, /* both ways: a packet on the wire */
	SIMHCA_LOCAL,  /* an SMP for the port's own agent, or that agent's reply */
	SIMHCA_STATE,  /* to the kernel: struct simhca_state; the first adds the adapter */
	SIMHCA_IS_SM,  /* from the kernel: one byte, the IsSM capability */
};

struct simhca_frame {
	u8 kind;
	u8 sl;
	u8 path_bits;
	u8 has_grh;
	u16 lid; /* of the far end */
	u16 pkey_index;
	u32 dest_qp;
	u32 src_qp;
	u32 qkey;
	u32 reserved;
	struct ib_grh grh;
	u8 data[];
};

/* What the port's agent holds. */
struct simhca_state {
	u64 node_guid;
	u64 system_guid;
	u64 port_guid;
	u64 prefix;
	u32 capabilities;
	u32 reregistrations;
	u16 lid;
	u16 sm_lid;
	u8 lmc;
	u8 sm_sl;
	u8 state;
	u8 physical_state;
	u8 mtu;
	u8 subnet_timeout;
	u16 pkey_count;
	u32 reserved;
	char description[IB_DEVICE_NODE_DESC_MAX];
	u16 pkeys[SIMHCA_PKEYS];
};

struct simhca {
	struct ib_device ib;

	struct mutex write_lock; /* serialises frames from user space */
	bool registered;

	struct sk_buff_head outbox; /* frames that user space has yet to read */
	wait_queue_head_t readable;

	struct mutex local_lock; /* one question to the agent at a time */
	struct completion answered;

	spinlock_t lock; /* guards what follows, and every queue */
	struct simhca_state state;
	bool is_sm;
	struct ib_mad *answer; /* holds the awaited TID until the reply replaces it */
	struct list_head qps;
	struct list_head groups;
	u32 last_qpn;
};

static inline struct simhca *to_simhca(struct ib_device *ib)
{
	return container_of(ib, struct simhca, ib);
}

/* link.c */
struct sk_buff *simhca_new_frame(enum simhca_kind kind, size_t size);
void simhca_emit(struct simhca *hca, struct sk_buff *frame);

/* port.c */
int simhca_set_state(struct simhca *hca, const struct simhca_state *state);
void simhca_local_reply(struct simhca *hca, const struct ib_mad *reply);

/* queues.c */
extern const struct ib_device_ops simhca_queue_ops;
void simhca_receive(struct simhca *hca, const struct simhca_frame *frame, size_t size);

#endif
