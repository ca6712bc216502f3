package operator

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/heddle-fabric/heddle/internal/smtest"
	"github.com/heddle-fabric/heddle/internal/testkit"
)

func TestThePageKeepsItsSelectionInTheAddressAndItsFocus(t *testing.T) {
	t.Parallel()
	m := simulate(t, "fattree2:16,2")
	m.ask("inject", "Traffic leaf1[2] 1e9")
	b := visit(t, m)
	b.find("leaf0", "leaf0")
	b.find("leaf1", "leaf1")
	b.press(".ports button:nth-child(2)")
	b.await("#detail", "Port 2 ·")
	shared := evaluate[string](b, "location.href")
	b.do(chromedp.Reload())
	b.await("#detail", "Port 2 ·")
	b.holds("history.go(-2)")
	b.await("#detail h3", "leaf0")
	b.do(chromedp.Navigate("about:blank"), chromedp.Navigate(shared))
	b.await("#detail h3", "leaf1")
	b.await("#detail", "Port 2 ·")

	b.holds(`document.querySelector(".drain").focus()`)
	b.do(chromedp.KeyEvent(kb.Tab))
	b.awaitRefresh()
	b.await(".ports :focus", "2")
	for _, step := range [][2]string{{kb.ArrowRight, "3"}, {kb.ArrowDown, "15"}, {kb.ArrowLeft, "14"}, {kb.ArrowUp, "2"}} {
		b.do(chromedp.KeyEvent(step[0]))
		b.await("#detail", "Port "+step[1]+" ·")
		b.await(".ports :focus", step[1])
	}
	b.do(chromedp.KeyEvent(kb.Tab))
	b.await(".facts :focus", "H-9 port 1")
	b.do(chromedp.KeyEvent(kb.Escape))
	b.awaitGone("#detail .facts")
	b.await("#detail h3", "leaf1")
	b.do(chromedp.KeyEvent(kb.Escape))
	b.awaitGone("#detail")
}

func touch(kind input.DispatchTouchEventType, y float64, xs ...float64) chromedp.Action[chromedp.Void] {
	return chromedp.Func(func(ctx context.Context, target *chromedp.Target) error {
		event := input.DispatchTouchEventParams{Type: kind, TouchPoints: []*input.TouchPoint{}}
		for _, x := range xs {
			event.TouchPoints = append(event.TouchPoints, &input.TouchPoint{X: x, Y: y})
		}
		_, err := cdp.Call(ctx, target, input.DispatchTouchEvent, event)
		return err
	})
}

func TestThePageBringsPanelsAndMessagesIntoView(t *testing.T) {
	t.Parallel()
	m := simulate(t, "fattree2:12")
	for leaf := range 12 {
		m.ask("inject", fmt.Sprintf("Degrade leaf%d[8] 1x", leaf))
	}
	b := visit(t, m)
	clickLastFinding := func() {
		t.Helper()
		b.await("#findings .pill", "12")
		const last = `[...document.querySelectorAll("#findings .warning .link")].at(-1)`
		b.holds(last + ".scrollIntoView()")
		b.holds(last + ".click()")
		b.awaitInView("#detail h3")
	}
	clickLastFinding()
	b.press(".path-from")
	b.awaitInView("#route")

	b.do(chromedp.EmulateViewport(390, 700, chromedp.EmulateMobile, chromedp.EmulateTouch), chromedp.Navigate("about:blank"), chromedp.Navigate(m.page()))
	b.awaitDrawing()
	x, y := b.centre("#stage")
	b.do(touch("touchStart", y, x-30, x+30), touch("touchMove", y, x-45, x+45), touch("touchMove", y, x-90, x+90), touch("touchEnd", y))
	b.until(`/at (29\d|30\d)%%/.test(document.getElementById("fabric").ariaLabel)`)
	clickLastFinding()
	b.find("leaf3", "leaf3")
	b.press(".drain")
	b.awaitInView("#agree")
	b.press("#agree")
	b.await("#notice", "would strand")
	b.awaitInView("#notice")
	if b.holds("document.documentElement.scrollWidth > 390") {
		t.Error("the page is wider than the phone")
	}
}

func TestThePageShowsWhatIsWrongAtANode(t *testing.T) {
	t.Parallel()
	m := simulate(t, "fattree2:4", "--node-name-map", testkit.WriteFile(t, "names", `0x0002c90200000004 "leaf1" rack B2`))
	m.ask("inject", "Degrade H-3[1] 1x")
	b := visit(t, m)
	b.await("#findings", "narrower")
	m.ask("inject", "PerformanceSet H-3[1] PortCounters.SymbolErrorCounter=7")
	m.ask("inject", "PerformanceSet leaf1[2] PortCounters.PortRcvErrors=9")
	b.find("H-3", "H-3")
	b.await("#detail .finding", "A link is narrower than both ends allow")
	b.await("#detail .finding", "leaf1 port 2 (rack B2)")
	b.await("#detail .facts .warning", "1x EDR")
	b.await("#detail .facts .warning", "both ends allow 4x EDR")
	b.until(`/Errors here.*SymbolErrorCounter 7.*Errors at the far end.*PortRcvErrors 9/.test(document.getElementById("detail").textContent)`)
	b.press(".path-to")
	b.find("H-2", "H-2")
	b.awaitGone("#detail .finding")
	b.press(".path-from")
	b.await(".hops li:nth-child(1) small:not(.warning)", "4x EDR")
	b.await(".hops li:nth-child(2) .warning", "1x EDR · degraded from 4x EDR")
	b.await(".hops li:nth-child(2) .warning", "SymbolErrorCounter 7 at H-3 port 1")
}

func TestThePageSearches(t *testing.T) {
	t.Parallel()
	m := simulate(t, smtest.WithAggregationNode(t, "fattree2:8", "H-31"))
	for _, command := range []string{`Describe H-5 "localhost mlx5_0"`, `Describe H-9 "localhost mlx5_0"`, `Describe H-31 "Mellanox Technologies Aggregation Node"`} {
		m.ask("inject", command)
	}
	b := visit(t, m)
	b.await("#fabric[aria-label*=': 43 nodes']", "")
	b.await("#figures", "Hosts31")
	search := func(text, tally string, want ...string) {
		t.Helper()
		b.do(chromedp.SendKeys(chromedp.ID("search"), text))
		b.until(`document.querySelector("#matches p")?.textContent == %q`, tally)
		for i, row := range want {
			b.await(fmt.Sprintf("#matches button:nth-child(%d)", i+1), row)
		}
		b.do(chromedp.KeyEvent(kb.Escape))
		b.awaitGone("#matches p")
	}
	search("nobody", "No match")
	search("h-", "10 of 29", "H-0", "H-1", "H-2", "H-3", "H-4", "H-6", "H-7", "H-8", "H-10", "H-11")
	search("localhost", "2 of 2", "on leaf1 port 2 · 0x0002c903", "on leaf2 port 2 · 0x0002c903")
	search("H-[28-41]", "3 of 3", "H-28", "H-29", "H-30")
	search("lid=1", "1 of 1", "spine0")
	search("aggregation", "1 of 1", "aggregation node")

	b.do(chromedp.SendKeys(chromedp.ID("search"), "spine"))
	b.await("#matches p", "4 of 4")
	b.do(chromedp.KeyEvent(kb.ArrowDown + kb.ArrowDown + kb.Enter))
	b.await("#detail h3", "spine1")
}

// labels returns where each text is in the drawing.
func (b browser) labels() map[string][2]float64 {
	b.t.Helper()
	b.holds(`window.labels = {}, CanvasRenderingContext2D.prototype.fillText = function (text) {
		const { e, f } = this.getTransform();
		labels[text] = [e, f];
	}`)
	b.press("#fit")
	b.until("Object.keys(labels).length")
	return evaluate[map[string][2]float64](b, "labels")
}

func TestThePageWelcomesANewcomer(t *testing.T) {
	t.Parallel()
	b := visit(t, simulate(t, "fattree:648", "--no-perfmgr-poll"), chromedp.EmulateViewport(1280, 720))
	b.await("#welcome", "Click a switch or a host")
	b.awaitInView("#welcome")
	labels := b.labels()
	for i := range 36 {
		if _, named := labels[fmt.Sprint("leaf", i)]; !named {
			t.Fatalf("leaf%d is not among %v", i, labels)
		}
	}
	top := evaluate[float64](b, `document.getElementById("fabric").getBoundingClientRect().top`)
	b.do(chromedp.MouseClickXY(labels["spine17"][0], top+labels["spine17"][1]))
	b.await("#detail h3", "spine17")
	b.awaitGone("#welcome")

	b.do(chromedp.Navigate(simulate(t, "torus:4,5,1,2").page()))
	b.awaitDrawing()
	labels = b.labels()
	var spots [][2]float64
	for x := range 4 {
		for y := range 5 {
			at := labels[fmt.Sprintf("t%d-%d-0", x, y)]
			if at[0] != labels[fmt.Sprintf("t0-%d-0", y)][0] || at[1] != labels[fmt.Sprintf("t%d-0-0", x)][1] || slices.Contains(spots, at) {
				t.Fatalf("the torus is no grid: %v", labels)
			}
			spots = append(spots, at)
		}
	}
}
