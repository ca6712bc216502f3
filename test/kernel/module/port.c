// SPDX-License-Identifier: GPL-2.0-only
/* The adapter as ib_core sees it: attributes, events and the way to its agent. */
#include <linux/module.h>
#include <rdma/ib_smi.h>

#include "simhca.h"

#define QUEUE_DEPTH 16384

static struct simhca_state read_state(struct ib_device *ib)
{
	struct simhca *hca = to_simhca(ib);
	struct simhca_state state;
	unsigned long flags;

	spin_lock_irqsave(&hca->lock, flags);
	state = hca->state;
	spin_unlock_irqrestore(&hca->lock, flags);
	return state;
}

static int query_device(struct ib_device *ib, struct ib_device_attr *attr, struct ib_udata *udata)
{
	struct simhca_state state = read_state(ib);

	*attr = (struct ib_device_attr){
		.sys_image_guid = cpu_to_be64(state.system_guid),
		.kernel_cap_flags = IBK_LOCAL_DMA_LKEY,
		.max_qp = 1024,
		.max_cq = 1024,
		.max_pd = 1024,
		.max_ah = 65536,
		.max_qp_wr = QUEUE_DEPTH,
		.max_cqe = 2 * QUEUE_DEPTH,
		.max_send_sge = 32,
		.max_recv_sge = 1,
		.max_mcast_grp = 1024,
		.max_pkeys = state.pkey_count,
	};
	return 0;
}

static int query_port(struct ib_device *ib, u32 port, struct ib_port_attr *attr)
{
	struct simhca_state state = read_state(ib);

	attr->state = state.state;
	attr->phys_state = state.physical_state;
	attr->lid = state.lid;
	attr->lmc = state.lmc;
	attr->sm_lid = state.sm_lid;
	attr->sm_sl = state.sm_sl;
	attr->subnet_timeout = state.subnet_timeout;
	attr->port_cap_flags = state.capabilities & ~IB_PORT_SM;
	if (READ_ONCE(to_simhca(ib)->is_sm))
		attr->port_cap_flags |= IB_PORT_SM;
	attr->max_mtu = IB_MTU_4096;
	attr->active_mtu = state.mtu;
	attr->max_msg_sz = SIMHCA_MTU;
	attr->gid_tbl_len = 1;
	attr->pkey_tbl_len = state.pkey_count;
	/* Only sysfs shows these two; managers ask the agent. */
	attr->active_width = IB_WIDTH_4X;
	attr->active_speed = IB_SPEED_SDR;
	return 0;
}

static int get_port_immutable(struct ib_device *ib, u32 port, struct ib_port_immutable *immutable)
{
	immutable->gid_tbl_len = 1;
	immutable->pkey_tbl_len = read_state(ib).pkey_count;
	immutable->core_cap_flags = RDMA_CORE_PORT_IBA_IB;
	immutable->max_mad_size = IB_MGMT_MAD_SIZE;
	return 0;
}

static int query_gid(struct ib_device *ib, u32 port, int index, union ib_gid *gid)
{
	struct simhca_state state = read_state(ib);

	if (index != 0)
		return -EINVAL;
	gid->global.subnet_prefix = cpu_to_be64(state.prefix);
	gid->global.interface_id = cpu_to_be64(state.port_guid);
	return 0;
}

static int query_pkey(struct ib_device *ib, u32 port, u16 index, u16 *pkey)
{
	struct simhca_state state = read_state(ib);

	if (index >= state.pkey_count)
		return -EINVAL;
	*pkey = state.pkeys[index];
	return 0;
}

static int modify_port(struct ib_device *ib, u32 port, int mask, struct ib_port_modify *change)
{
	struct simhca *hca = to_simhca(ib);
	bool is_sm = change->set_port_cap_mask & IB_PORT_SM;
	struct sk_buff *frame;

	if (!((change->set_port_cap_mask | change->clr_port_cap_mask) & IB_PORT_SM))
		return 0;
	frame = simhca_new_frame(SIMHCA_IS_SM, 1);
	if (!frame)
		return -ENOMEM;
	WRITE_ONCE(hca->is_sm, is_sm);
	skb_put_u8(frame, is_sm);
	simhca_emit(hca, frame);
	return 0;
}

/* Waits for the agent as a real driver waits for its firmware. */
static int ask_agent(struct simhca *hca, const struct ib_mad *request, struct ib_mad *reply)
{
	struct sk_buff *frame = simhca_new_frame(SIMHCA_LOCAL, sizeof(*request));
	bool answered;

	if (!frame)
		return IB_MAD_RESULT_FAILURE;
	skb_put_data(frame, request, sizeof(*request));
	reply->mad_hdr.tid = request->mad_hdr.tid;

	mutex_lock(&hca->local_lock);
	reinit_completion(&hca->answered);
	spin_lock_irq(&hca->lock);
	hca->answer = reply;
	spin_unlock_irq(&hca->lock);

	simhca_emit(hca, frame);
	wait_for_completion_timeout(&hca->answered, 2 * HZ);

	spin_lock_irq(&hca->lock);
	answered = !hca->answer;
	hca->answer = NULL;
	spin_unlock_irq(&hca->lock);
	mutex_unlock(&hca->local_lock);

	return IB_MAD_RESULT_SUCCESS | (answered ? IB_MAD_RESULT_REPLY : IB_MAD_RESULT_CONSUMED);
}

void simhca_local_reply(struct simhca *hca, const struct ib_mad *reply)
{
	spin_lock_irq(&hca->lock);
	if (hca->answer && hca->answer->mad_hdr.tid == reply->mad_hdr.tid) {
		*hca->answer = *reply;
		hca->answer = NULL;
		complete(&hca->answered);
	}
	spin_unlock_irq(&hca->lock);
}

/*
 * ib_core offers the driver every MAD that arrives, and every zero-hop SMP that
 * is sent. The agent has already had its pick of arrivals, which come with a
 * GRH buffer. SMInfo is the subnet manager's.
 */
static int process_mad(struct ib_device *ib, int flags, u32 port, const struct ib_wc *wc,
		       const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out,
		       size_t *out_size, u16 *out_pkey_index)
{
	const struct ib_mad_hdr *header = &in->mad_hdr;

	if (grh || header->mgmt_class != IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE ||
	    header->attr_id == IB_SMP_ATTR_SM_INFO ||
	    (header->method != IB_MGMT_METHOD_GET && header->method != IB_MGMT_METHOD_SET))
		return IB_MAD_RESULT_SUCCESS;
	return ask_agent(to_simhca(ib), in, out);
}

static const struct ib_device_ops port_ops = {
	.owner = THIS_MODULE,
	.driver_id = RDMA_DRIVER_UNKNOWN,
	.query_device = query_device,
	.query_port = query_port,
	.get_port_immutable = get_port_immutable,
	.query_gid = query_gid,
	.query_pkey = query_pkey,
	.modify_port = modify_port,
	.process_mad = process_mad,
};

static int register_adapter(struct simhca *hca, const struct simhca_state *state)
{
	struct ib_device *ib = &hca->ib;
	int err;

	ib->node_type = RDMA_NODE_IB_CA;
	ib->node_guid = cpu_to_be64(state->node_guid);
	ib->phys_port_cnt = 1;
	ib->num_comp_vectors = 1;
	memcpy(ib->node_desc, state->description, sizeof(ib->node_desc));
	ib_set_device_ops(ib, &port_ops);
	ib_set_device_ops(ib, &simhca_queue_ops);
	/* Without a DMA device, the addresses in work requests are kernel pointers. */
	err = ib_register_device(ib, "simhca%d", NULL);
	hca->registered = !err;
	return err;
}

static void announce(struct simhca *hca, enum ib_event_type type)
{
	struct ib_event event = { .device = &hca->ib, .element.port_num = 1, .event = type };

	ib_dispatch_event(&event);
}

int simhca_set_state(struct simhca *hca, const struct simhca_state *now)
{
	struct simhca_state was = read_state(&hca->ib);
	bool active = now->state == IB_PORT_ACTIVE;

	if (now->pkey_count > SIMHCA_PKEYS)
		return -EINVAL;
	spin_lock_irq(&hca->lock);
	hca->state = *now;
	spin_unlock_irq(&hca->lock);
	if (!hca->registered)
		return register_adapter(hca, now);

	if (now->prefix != was.prefix)
		announce(hca, IB_EVENT_GID_CHANGE);
	if (memcmp(now->pkeys, was.pkeys, sizeof(was.pkeys)))
		announce(hca, IB_EVENT_PKEY_CHANGE);
	if (now->lid != was.lid || now->lmc != was.lmc)
		announce(hca, IB_EVENT_LID_CHANGE);
	if (now->sm_lid != was.sm_lid || now->sm_sl != was.sm_sl)
		announce(hca, IB_EVENT_SM_CHANGE);
	if (now->reregistrations != was.reregistrations)
		announce(hca, IB_EVENT_CLIENT_REREGISTER);
	if (active != (was.state == IB_PORT_ACTIVE))
		announce(hca, active ? IB_EVENT_PORT_ACTIVE : IB_EVENT_PORT_ERR);
	return 0;
}
