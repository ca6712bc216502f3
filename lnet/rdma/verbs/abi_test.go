//go:build linux && (amd64 || arm64)

package verbs

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"unsafe"

	"github.com/heddle-fabric/heddle/internal/testkit"
)

func TestLayoutsAgreeWithTheHeaders(t *testing.T) {
	compiler := testkit.Need(t, "cc")
	if _, err := os.Stat("/usr/include/rdma/rdma_cma.h"); err != nil {
		t.Skip("librdmacm-dev is not installed")
	}
	var (
		id   cmID
		ev   cmEvent
		cp   connParam
		dev  deviceContext
		qp   qpAttributes
		mr   memoryRegion
		send sendRequest
		recv receiveRequest
		wc   completion
	)
	source := "#include <stddef.h>\n#include <rdma/rdma_cma.h>\n#define AT(s, f) offsetof(struct s, f)\n#define SIZE(s) sizeof(struct s)\n"
	for theirs, ours := range map[string]uintptr{
		"AT(rdma_cm_id, verbs)": unsafe.Offsetof(id.verbs), "AT(rdma_cm_id, qp)": unsafe.Offsetof(id.qp),
		"AT(rdma_cm_id, route.addr.dst_addr)": unsafe.Offsetof(id.destination),
		"AT(rdma_cm_event, event)":            unsafe.Offsetof(ev.kind), "AT(rdma_cm_event, status)": unsafe.Offsetof(ev.status),
		"AT(rdma_cm_event, param)": unsafe.Offsetof(ev.param), "SIZE(rdma_conn_param)": unsafe.Sizeof(cp),
		"AT(rdma_conn_param, private_data_len)": unsafe.Offsetof(cp.dataLen), "AT(rdma_conn_param, flow_control)": unsafe.Offsetof(cp.flowControl),
		"AT(rdma_conn_param, retry_count)": unsafe.Offsetof(cp.retries), "AT(rdma_conn_param, rnr_retry_count)": unsafe.Offsetof(cp.rnrRetries),
		"AT(ibv_context, ops.poll_cq)": unsafe.Offsetof(dev.pollCQ), "AT(ibv_context, ops.req_notify_cq)": unsafe.Offsetof(dev.notifyCQ),
		"AT(ibv_context, ops.post_send)": unsafe.Offsetof(dev.postSend), "AT(ibv_context, ops.post_recv)": unsafe.Offsetof(dev.postRecv),
		"AT(rdma_event_channel, fd)": unsafe.Offsetof(eventChannel{}.fd), "AT(ibv_comp_channel, fd)": unsafe.Offsetof(completionChannel{}.fd),
		"SIZE(ibv_qp_init_attr)": unsafe.Sizeof(qp), "AT(ibv_qp_init_attr, send_cq)": unsafe.Offsetof(qp.sendCQ),
		"AT(ibv_qp_init_attr, cap.max_send_wr)": unsafe.Offsetof(qp.sends), "AT(ibv_qp_init_attr, cap.max_recv_sge)": unsafe.Offsetof(qp.recvSGEs),
		"AT(ibv_qp_init_attr, qp_type)": unsafe.Offsetof(qp.transport),
		"AT(ibv_mr, lkey)":              unsafe.Offsetof(mr.localKey), "AT(ibv_mr, rkey)": unsafe.Offsetof(mr.remoteKey),
		"SIZE(ibv_sge)": unsafe.Sizeof(sge{}), "AT(ibv_sge, lkey)": unsafe.Offsetof(sge{}.key),
		"SIZE(ibv_send_wr)": unsafe.Sizeof(send), "AT(ibv_send_wr, opcode)": unsafe.Offsetof(send.opcode), "AT(ibv_send_wr, send_flags)": unsafe.Offsetof(send.flags),
		"AT(ibv_send_wr, wr.rdma.remote_addr)": unsafe.Offsetof(send.remoteAddr), "AT(ibv_send_wr, wr.rdma.rkey)": unsafe.Offsetof(send.remoteKey),
		"SIZE(ibv_recv_wr)": unsafe.Sizeof(recv), "AT(ibv_recv_wr, num_sge)": unsafe.Offsetof(recv.count),
		"SIZE(ibv_wc)": unsafe.Sizeof(wc), "AT(ibv_wc, status)": unsafe.Offsetof(wc.status), "AT(ibv_wc, byte_len)": unsafe.Offsetof(wc.length),
		"RDMA_PS_TCP": portSpaceTCP, "RDMA_OPTION_ID_REUSEADDR": optionReuseAddress, "IBV_QPT_RC": reliableConnection,
		"IBV_WR_RDMA_WRITE": opWrite, "IBV_WR_SEND": opSend, "IBV_SEND_SIGNALED": signalled, "IBV_WC_WR_FLUSH_ERR": statusFlushed,
		"IBV_ACCESS_LOCAL_WRITE": localWrite, "IBV_ACCESS_REMOTE_WRITE": remoteWrite,
		"RDMA_CM_EVENT_ADDR_RESOLVED": uintptr(addressResolved), "RDMA_CM_EVENT_ADDR_ERROR": uintptr(addressError),
		"RDMA_CM_EVENT_ROUTE_RESOLVED": uintptr(routeResolved), "RDMA_CM_EVENT_ROUTE_ERROR": uintptr(routeError),
		"RDMA_CM_EVENT_CONNECT_REQUEST": uintptr(connectRequest), "RDMA_CM_EVENT_UNREACHABLE": uintptr(unreachable),
		"RDMA_CM_EVENT_REJECTED": uintptr(rejected), "RDMA_CM_EVENT_ESTABLISHED": uintptr(established),
		"RDMA_CM_EVENT_DISCONNECTED": uintptr(disconnected), "RDMA_CM_EVENT_DEVICE_REMOVAL": uintptr(deviceRemoved),
	} {
		source += fmt.Sprintf("_Static_assert(%s == %d, %q);\n", theirs, ours, theirs)
	}
	check := exec.Command(compiler, "-fsyntax-only", "-xc", "-")
	check.Stdin = strings.NewReader(source)
	if out, err := check.CombinedOutput(); err != nil {
		t.Errorf("%v:\n%s", err, out)
	}
}

func TestAMissingLibrarySaysWhatToInstall(t *testing.T) {
	if err := link("libabsent.so.1", nil); err == nil || !strings.Contains(err.Error(), "librdmacm1") {
		t.Errorf("got %v", err)
	}
}
