// SPDX-License-Identifier: GPL-2.0-only
/* The character device that joins an adapter to the simulator. */
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/poll.h>

#include "simhca.h"

/* A longer backlog is dropped, as a congested link would drop it. */
#define OUTBOX_LIMIT 65536

/* Returns a zeroed frame header with room for size bytes behind it. */
struct sk_buff *simhca_new_frame(enum simhca_kind kind, size_t size)
{
	struct sk_buff *skb = alloc_skb(sizeof(struct simhca_frame) + size, GFP_ATOMIC);
	struct simhca_frame *frame;

	if (!skb)
		return NULL;
	frame = skb_put_zero(skb, sizeof(*frame));
	frame->kind = kind;
	return skb;
}

void simhca_emit(struct simhca *hca, struct sk_buff *frame)
{
	if (skb_queue_len_lockless(&hca->outbox) >= OUTBOX_LIMIT) {
		dev_kfree_skb_any(frame);
		return;
	}
	skb_queue_tail(&hca->outbox, frame);
	wake_up_interruptible(&hca->readable);
}

static int link_open(struct inode *inode, struct file *file)
{
	struct simhca *hca = ib_alloc_device(simhca, ib);

	if (!hca)
		return -ENOMEM;
	mutex_init(&hca->write_lock);
	skb_queue_head_init(&hca->outbox);
	init_waitqueue_head(&hca->readable);
	mutex_init(&hca->local_lock);
	init_completion(&hca->answered);
	spin_lock_init(&hca->lock);
	INIT_LIST_HEAD(&hca->qps);
	INIT_LIST_HEAD(&hca->groups);
	hca->last_qpn = 1;
	file->private_data = hca;
	return stream_open(inode, file);
}

static int link_release(struct inode *inode, struct file *file)
{
	struct simhca *hca = file->private_data;

	if (hca->registered)
		ib_unregister_device(&hca->ib);
	skb_queue_purge(&hca->outbox);
	ib_dealloc_device(&hca->ib);
	return 0;
}

/* Never waits: the reader polls. */
static ssize_t link_read(struct file *file, char __user *buf, size_t count, loff_t *pos)
{
	struct simhca *hca = file->private_data;
	struct sk_buff *frame = skb_dequeue(&hca->outbox);
	ssize_t result;

	if (!frame)
		return -EAGAIN;
	result = frame->len;
	if (count < frame->len)
		result = -EMSGSIZE;
	else if (copy_to_user(buf, frame->data, frame->len))
		result = -EFAULT;
	consume_skb(frame);
	return result;
}

static int take_frame(struct simhca *hca, const struct simhca_frame *frame, size_t size)
{
	if (frame->kind == SIMHCA_STATE && size == sizeof(struct simhca_state))
		return simhca_set_state(hca, (const void *)frame->data);
	if (!hca->registered)
		return -ENODEV;
	if (frame->kind == SIMHCA_LOCAL && size == sizeof(struct ib_mad))
		simhca_local_reply(hca, (const void *)frame->data);
	else if (frame->kind == SIMHCA_PACKET)
		simhca_receive(hca, frame, size);
	else
		return -EINVAL;
	return 0;
}

static ssize_t link_write(struct file *file, const char __user *buf, size_t count, loff_t *pos)
{
	struct simhca *hca = file->private_data;
	struct simhca_frame *frame;
	int err;

	if (count < sizeof(*frame) || count > sizeof(*frame) + SIMHCA_MTU)
		return -EINVAL;
	frame = memdup_user(buf, count);
	if (IS_ERR(frame))
		return PTR_ERR(frame);
	mutex_lock(&hca->write_lock);
	err = take_frame(hca, frame, count - sizeof(*frame));
	mutex_unlock(&hca->write_lock);
	kfree(frame);
	return err ? err : (ssize_t)count;
}

static __poll_t link_poll(struct file *file, poll_table *wait)
{
	struct simhca *hca = file->private_data;

	poll_wait(file, &hca->readable, wait);
	return EPOLLOUT | (skb_queue_empty_lockless(&hca->outbox) ? 0 : EPOLLIN);
}

static const struct file_operations link_operations = {
	.owner = THIS_MODULE,
	.open = link_open,
	.release = link_release,
	.read = link_read,
	.write = link_write,
	.poll = link_poll,
};

static struct miscdevice link_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "simhca",
	.fops = &link_operations,
};
module_misc_device(link_device);

MODULE_DESCRIPTION("Virtual InfiniBand adapter for heddle's tests");
MODULE_LICENSE("GPL");
