package operator

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/heddle-fabric/heddle/internal/testkit"
)

func TestThePageShowsAPulledCableHeal(t *testing.T) {
	t.Parallel()
	white, red := [3]int{255, 255, 255}, [3]int{255, 93, 108}
	m := simulateHostile(t)
	b := visit(t, m)
	b.await("#findings", "Nothing wrong")

	b.find("H-0", "H-0")
	b.press(".path-from")
	b.find("<script>", escapedName)
	b.press(".path-to")
	b.await(".hops", escapedName)
	b.awaitColour("overlay", white, true)

	used, other := 0, 1
	if strings.Contains(m.ask("path", "H-0", "lid=12"), "spine1") {
		used, other = 1, 0
	}
	b.await(".hops", fmt.Sprint("spine", used))
	b.find("leaf0", "leaf0")
	b.press(fmt.Sprintf(".ports button:nth-child(%d)", 3+used))
	b.await("#detail", fmt.Sprintf("spine%d port 1", used))
	b.await("#detail", "Sent")
	b.press(".plug")
	b.await("#findings", "A link between switches is down")
	b.await("#events", "link down")
	b.await(".hops", fmt.Sprint("spine", other))
	b.awaitColour("fabric", red, true)

	b.await(".plug", "Plug cable in")
	b.press(".plug")
	b.await("#findings", "Nothing wrong")
	b.awaitColour("fabric", red, false)

	m.ask("inject", "Degrade leaf2[2] 1x")
	b.await("#findings", escapedName)
	b.await("#events", escapedName)
	m.ask("inject", "Traffic leaf3[3] 12e9")
	b.press("#by-load")
	m.ask("set", "perfmgr_sweep_time_s=1")
	b.awaitColour("fabric", red, true)

	if b.holds(`window.hit || document.querySelector("body script, aside img, main img") || location.hash`) {
		t.Error("a description became markup, or the token is still in the address")
	}
	if b.holds(`performance.getEntriesByType("resource").some(r => !r.name.startsWith(location.origin))`) {
		t.Error("the page loaded something from outside")
	}
}

func TestThePageIsWellTyped(t *testing.T) {
	t.Parallel()
	output(t, exec.Command(testkit.Need(t, "tsc"), "-p", filepath.Join(testkit.Root(t), "internal", "web")))
}

func BenchmarkFirstDraw(b *testing.B) {
	window, m := openBrowser(b), simulate(b, largeFabric, "--no-perfmgr-poll")
	var drawn time.Duration
	for b.Loop() {
		window.do(chromedp.Navigate("about:blank"))
		start := time.Now()
		window.do(chromedp.Navigate(m.page()))
		window.awaitDrawing()
		// A screenshot waits for the pixels.
		if _, err := chromedp.Run(window.ctx, chromedp.CaptureScreenshot()); err != nil {
			b.Fatal(err)
		}
		drawn += time.Since(start)
	}
	b.ReportMetric(drawn.Seconds()*1000/float64(b.N), "ms/draw")
}
