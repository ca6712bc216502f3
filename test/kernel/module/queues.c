// SPDX-License-Identifier: GPL-2.0-only
/* The verbs that ib_core's MAD layer and IPoIB use: datagram queues and their completions. */
#include <linux/version.h>

#include "simhca.h"

#define PKEY_BASE 0x7fff
#define GRH_VERSION (6 << 28)
#define GRH_NEXT_HEADER 0x1b

struct simhca_pd {
	struct ib_pd ib;
};

struct simhca_ah {
	struct ib_ah ib;
	struct rdma_ah_attr attr;
};

struct simhca_cq {
	struct ib_cq ib;
	struct list_head completions;
	bool armed;
};

struct simhca_qp {
	struct ib_qp ib;
	struct list_head link;
	struct list_head receives;
	enum ib_qp_state state;
	bool signal_all;
	u32 qkey;
	u16 pkey_index;
};

/* A work request, first on its queue pair and then on a completion queue. */
struct work {
	struct list_head link;
	struct ib_wc wc;
	struct ib_sge buffer;
};

/* One queue pair's membership of one multicast group. */
struct membership {
	struct list_head link;
	struct simhca_qp *qp;
	union ib_gid mgid;
};

#define to_ah(p) container_of(p, struct simhca_ah, ib)
#define to_cq(p) container_of(p, struct simhca_cq, ib)
#define to_qp(p) container_of(p, struct simhca_qp, ib)

static void free_work(struct list_head *list)
{
	struct work *work, *next;

	list_for_each_entry_safe(work, next, list, link)
		kfree(work);
	INIT_LIST_HEAD(list);
}

static int keep_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	return 0;
}

/* ib_core hides an adapter from its clients unless these three exist. */
static struct ib_mr *get_dma_mr(struct ib_pd *pd, int access)
{
	return ERR_PTR(-EOPNOTSUPP);
}

static struct ib_mr *reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access,
				 struct ib_udata *udata)
{
	return ERR_PTR(-EOPNOTSUPP);
}

static int dereg_mr(struct ib_mr *mr, struct ib_udata *udata)
{
	return -EOPNOTSUPP;
}

static int create_ah(struct ib_ah *ah, struct rdma_ah_init_attr *init, struct ib_udata *udata)
{
	to_ah(ah)->attr = *init->ah_attr;
	to_ah(ah)->attr.grh.sgid_attr = NULL; /* ib_core holds that reference */
	return 0;
}

static int query_ah(struct ib_ah *ah, struct rdma_ah_attr *attr)
{
	*attr = to_ah(ah)->attr;
	return 0;
}

static int destroy_ah(struct ib_ah *ah, u32 flags)
{
	return 0;
}

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 11, 0)
static int create_cq(struct ib_cq *cq, const struct ib_cq_init_attr *attr, struct ib_udata *user)
#else
static int create_cq(struct ib_cq *cq, const struct ib_cq_init_attr *attr,
		     struct uverbs_attr_bundle *user)
#endif
{
	cq->cqe = attr->cqe;
	INIT_LIST_HEAD(&to_cq(cq)->completions);
	return 0;
}

static int destroy_cq(struct ib_cq *cq, struct ib_udata *udata)
{
	free_work(&to_cq(cq)->completions);
	return 0;
}

/* Called under the adapter's lock, which is safe: handlers only schedule their polling. */
static void complete_work(struct ib_cq *ib, struct work *work, enum ib_wc_status status)
{
	struct simhca_cq *cq = to_cq(ib);

	work->wc.status = status;
	list_move_tail(&work->link, &cq->completions);
	if (cq->armed) {
		cq->armed = false;
		ib->comp_handler(ib, ib->cq_context);
	}
}

static int poll_cq(struct ib_cq *cq, int room, struct ib_wc *wc)
{
	struct simhca *hca = to_simhca(cq->device);
	struct work *work, *next;
	unsigned long flags;
	int count = 0;

	spin_lock_irqsave(&hca->lock, flags);
	list_for_each_entry_safe(work, next, &to_cq(cq)->completions, link) {
		if (count == room)
			break;
		wc[count++] = work->wc;
		list_del(&work->link);
		kfree(work);
	}
	spin_unlock_irqrestore(&hca->lock, flags);
	return count;
}

static int req_notify_cq(struct ib_cq *cq, enum ib_cq_notify_flags how)
{
	struct simhca *hca = to_simhca(cq->device);
	unsigned long flags;
	bool missed;

	spin_lock_irqsave(&hca->lock, flags);
	to_cq(cq)->armed = true;
	missed = !list_empty(&to_cq(cq)->completions);
	spin_unlock_irqrestore(&hca->lock, flags);
	return missed && (how & IB_CQ_REPORT_MISSED_EVENTS);
}

static int create_qp(struct ib_qp *ib, struct ib_qp_init_attr *init, struct ib_udata *udata)
{
	struct simhca *hca = to_simhca(ib->device);
	struct simhca_qp *qp = to_qp(ib);

	if (init->qp_type != IB_QPT_SMI && init->qp_type != IB_QPT_GSI &&
	    init->qp_type != IB_QPT_UD)
		return -EOPNOTSUPP;
	INIT_LIST_HEAD(&qp->receives);
	qp->signal_all = init->sq_sig_type == IB_SIGNAL_ALL_WR;

	spin_lock_irq(&hca->lock);
	ib->qp_num = init->qp_type == IB_QPT_UD ? ++hca->last_qpn : init->qp_type == IB_QPT_GSI;
	list_add(&qp->link, &hca->qps);
	spin_unlock_irq(&hca->lock);
	return 0;
}

static void flush_receives(struct simhca_qp *qp)
{
	struct work *work, *next;

	list_for_each_entry_safe(work, next, &qp->receives, link)
		complete_work(qp->ib.recv_cq, work, IB_WC_WR_FLUSH_ERR);
}

static int modify_qp(struct ib_qp *ib, struct ib_qp_attr *attr, int mask, struct ib_udata *udata)
{
	struct simhca *hca = to_simhca(ib->device);
	struct simhca_qp *qp = to_qp(ib);

	spin_lock_bh(&hca->lock);
	if (mask & IB_QP_QKEY)
		qp->qkey = attr->qkey;
	if (mask & IB_QP_PKEY_INDEX)
		qp->pkey_index = attr->pkey_index;
	if (mask & IB_QP_STATE)
		qp->state = attr->qp_state;
	if (qp->state == IB_QPS_ERR)
		flush_receives(qp);
	if (qp->state == IB_QPS_RESET)
		free_work(&qp->receives);
	spin_unlock_bh(&hca->lock);
	return 0;
}

static int query_qp(struct ib_qp *ib, struct ib_qp_attr *attr, int mask,
		    struct ib_qp_init_attr *init)
{
	attr->qp_state = to_qp(ib)->state;
	attr->qkey = to_qp(ib)->qkey;
	attr->pkey_index = to_qp(ib)->pkey_index;
	return 0;
}

static int destroy_qp(struct ib_qp *ib, struct ib_udata *udata)
{
	struct simhca *hca = to_simhca(ib->device);
	struct membership *member, *next;
	struct simhca_qp *qp = to_qp(ib);

	spin_lock_irq(&hca->lock);
	list_del(&qp->link);
	list_for_each_entry_safe(member, next, &hca->groups, link) {
		if (member->qp == qp) {
			list_del(&member->link);
			kfree(member);
		}
	}
	spin_unlock_irq(&hca->lock);
	free_work(&qp->receives);
	return 0;
}

static struct membership *find_membership(struct simhca_qp *qp, const union ib_gid *mgid)
{
	struct membership *member;

	list_for_each_entry(member, &to_simhca(qp->ib.device)->groups, link)
		if (member->qp == qp && !memcmp(&member->mgid, mgid, sizeof(*mgid)))
			return member;
	return NULL;
}

static int attach_mcast(struct ib_qp *qp, union ib_gid *mgid, u16 mlid)
{
	struct membership *member = kzalloc(sizeof(*member), GFP_KERNEL);
	struct simhca *hca = to_simhca(qp->device);

	if (!member)
		return -ENOMEM;
	member->qp = to_qp(qp);
	member->mgid = *mgid;
	spin_lock_irq(&hca->lock);
	list_add(&member->link, &hca->groups);
	spin_unlock_irq(&hca->lock);
	return 0;
}

static int detach_mcast(struct ib_qp *qp, union ib_gid *mgid, u16 mlid)
{
	struct simhca *hca = to_simhca(qp->device);
	struct membership *member;

	spin_lock_irq(&hca->lock);
	member = find_membership(to_qp(qp), mgid);
	if (member)
		list_del(&member->link);
	spin_unlock_irq(&hca->lock);
	kfree(member);
	return member ? 0 : -EINVAL;
}

static struct work *new_work(struct ib_qp *qp, u64 id, enum ib_wc_opcode opcode)
{
	struct work *work = kzalloc(sizeof(*work), GFP_ATOMIC);

	if (!work)
		return NULL;
	INIT_LIST_HEAD(&work->link);
	work->wc = (struct ib_wc){ .wr_id = id, .opcode = opcode, .qp = qp, .port_num = 1 };
	return work;
}

static void address_frame(struct simhca_frame *frame, struct simhca_qp *qp,
			  const struct ib_ud_wr *wr)
{
	const struct simhca_state *port = &to_simhca(qp->ib.device)->state;
	const struct rdma_ah_attr *to = &to_ah(wr->ah)->attr;

	frame->lid = rdma_ah_get_dlid(to);
	frame->sl = rdma_ah_get_sl(to);
	frame->path_bits = rdma_ah_get_path_bits(to);
	frame->pkey_index = qp->ib.qp_type == IB_QPT_UD ? qp->pkey_index : wr->pkey_index;
	frame->src_qp = qp->ib.qp_num;
	frame->dest_qp = wr->remote_qpn;
	frame->qkey = wr->remote_qkey & IB_QP_SET_QKEY ? qp->qkey : wr->remote_qkey;
	frame->has_grh = !!(rdma_ah_get_ah_flags(to) & IB_AH_GRH);
	if (!frame->has_grh)
		return;
	frame->grh.version_tclass_flow =
		cpu_to_be32(GRH_VERSION | to->grh.traffic_class << 20 | to->grh.flow_label);
	frame->grh.next_hdr = GRH_NEXT_HEADER;
	frame->grh.hop_limit = to->grh.hop_limit;
	frame->grh.sgid.global.subnet_prefix = cpu_to_be64(port->prefix);
	frame->grh.sgid.global.interface_id = cpu_to_be64(port->port_guid);
	frame->grh.dgid = to->grh.dgid;
}

static int send_one(struct simhca_qp *qp, const struct ib_send_wr *wr)
{
	struct sk_buff *frame;
	struct work *work;
	size_t size = 0;
	int i;

	for (i = 0; i < wr->num_sge; i++)
		size += wr->sg_list[i].length;
	if (wr->opcode != IB_WR_SEND || size > SIMHCA_MTU || qp->state < IB_QPS_RTS)
		return -EINVAL;
	work = new_work(&qp->ib, wr->wr_id, IB_WC_SEND);
	if (!work)
		return -ENOMEM;
	if (qp->state == IB_QPS_ERR) {
		complete_work(qp->ib.send_cq, work, IB_WC_WR_FLUSH_ERR);
		return 0;
	}
	frame = simhca_new_frame(SIMHCA_PACKET, size);
	if (!frame) {
		kfree(work);
		return -ENOMEM;
	}
	address_frame((struct simhca_frame *)frame->data, qp, ud_wr(wr));
	for (i = 0; i < wr->num_sge; i++)
		skb_put_data(frame, (void *)(uintptr_t)wr->sg_list[i].addr, wr->sg_list[i].length);
	simhca_emit(to_simhca(qp->ib.device), frame);

	if (qp->signal_all || (wr->send_flags & IB_SEND_SIGNALED))
		complete_work(qp->ib.send_cq, work, IB_WC_SUCCESS);
	else
		kfree(work);
	return 0;
}

static int post_send(struct ib_qp *qp, const struct ib_send_wr *wr, const struct ib_send_wr **bad)
{
	struct simhca *hca = to_simhca(qp->device);
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&hca->lock, flags);
	for (; wr && !err; wr = wr->next) {
		*bad = wr;
		err = send_one(to_qp(qp), wr);
	}
	spin_unlock_irqrestore(&hca->lock, flags);
	return err;
}

static int post_one_receive(struct simhca_qp *qp, const struct ib_recv_wr *wr)
{
	struct work *work;

	if (wr->num_sge != 1)
		return -EINVAL;
	work = new_work(&qp->ib, wr->wr_id, IB_WC_RECV);
	if (!work)
		return -ENOMEM;
	work->buffer = wr->sg_list[0];
	list_add_tail(&work->link, &qp->receives);
	if (qp->state == IB_QPS_ERR)
		flush_receives(qp);
	return 0;
}

static int post_recv(struct ib_qp *qp, const struct ib_recv_wr *wr, const struct ib_recv_wr **bad)
{
	struct simhca *hca = to_simhca(qp->device);
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&hca->lock, flags);
	for (; wr && !err; wr = wr->next) {
		*bad = wr;
		err = post_one_receive(to_qp(qp), wr);
	}
	spin_unlock_irqrestore(&hca->lock, flags);
	return err;
}

static bool accepts(struct simhca_qp *qp, const struct simhca_frame *frame)
{
	const u16 *pkeys = to_simhca(qp->ib.device)->state.pkeys;

	if (qp->state != IB_QPS_RTR && qp->state != IB_QPS_RTS)
		return false;
	if (frame->dest_qp == IB_MULTICAST_QPN ? !find_membership(qp, &frame->grh.dgid) :
						 frame->dest_qp != qp->ib.qp_num)
		return false;
	if (qp->ib.qp_type != IB_QPT_UD)
		return true;
	return frame->qkey == qp->qkey && frame->pkey_index < SIMHCA_PKEYS &&
	       qp->pkey_index < SIMHCA_PKEYS &&
	       !((pkeys[frame->pkey_index] ^ pkeys[qp->pkey_index]) & PKEY_BASE);
}

/* A datagram that finds no buffer, or too small a one, is lost. */
static void deliver(struct simhca_qp *qp, const struct simhca_frame *frame, size_t size)
{
	struct work *work = list_first_entry_or_null(&qp->receives, struct work, link);
	void *buffer;

	if (!work || work->buffer.length < sizeof(frame->grh) + size)
		return;
	buffer = (void *)(uintptr_t)work->buffer.addr;
	memcpy(buffer, &frame->grh, sizeof(frame->grh));
	memcpy(buffer + sizeof(frame->grh), frame->data, size);
	work->wc.byte_len = sizeof(frame->grh) + size;
	work->wc.src_qp = frame->src_qp;
	work->wc.slid = frame->lid;
	work->wc.sl = frame->sl;
	work->wc.dlid_path_bits = frame->path_bits;
	work->wc.pkey_index = frame->pkey_index;
	work->wc.wc_flags = frame->has_grh ? IB_WC_GRH : 0;
	complete_work(qp->ib.recv_cq, work, IB_WC_SUCCESS);
}

void simhca_receive(struct simhca *hca, const struct simhca_frame *frame, size_t size)
{
	struct simhca_qp *qp;

	/* Unlocking this way also runs the polling that IPoIB's handler schedules. */
	spin_lock_bh(&hca->lock);
	list_for_each_entry(qp, &hca->qps, link)
		if (accepts(qp, frame))
			deliver(qp, frame, size);
	spin_unlock_bh(&hca->lock);
}

const struct ib_device_ops simhca_queue_ops = {
	.alloc_pd = keep_pd,
	.dealloc_pd = keep_pd,
	.get_dma_mr = get_dma_mr,
	.reg_user_mr = reg_user_mr,
	.dereg_mr = dereg_mr,
	.create_ah = create_ah,
	.create_user_ah = create_ah,
	.query_ah = query_ah,
	.destroy_ah = destroy_ah,
	.create_cq = create_cq,
	.destroy_cq = destroy_cq,
	.poll_cq = poll_cq,
	.req_notify_cq = req_notify_cq,
	.create_qp = create_qp,
	.modify_qp = modify_qp,
	.query_qp = query_qp,
	.destroy_qp = destroy_qp,
	.attach_mcast = attach_mcast,
	.detach_mcast = detach_mcast,
	.post_send = post_send,
	.post_recv = post_recv,
	INIT_RDMA_OBJ_SIZE(ib_pd, simhca_pd, ib),
	INIT_RDMA_OBJ_SIZE(ib_ah, simhca_ah, ib),
	INIT_RDMA_OBJ_SIZE(ib_cq, simhca_cq, ib),
	INIT_RDMA_OBJ_SIZE(ib_qp, simhca_qp, ib),
};
