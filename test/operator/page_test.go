package operator

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/heddle-fabric/heddle/internal/testkit"
)

type browser struct {
	ctx context.Context
	t   testing.TB
}

func openBrowser(t testing.TB) browser {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testkit.Need(t, "chromium")),
		chromedp.DisableGPU, chromedp.WindowSize(1500, 900), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))
	ctx, cancel := context.WithTimeout(context.Background(), 2*testkit.Patience)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	b := browser{ctx, t}
	b.do(chromedp.Navigate("about:blank"))
	return b
}

func (b browser) do(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, actions...); err != nil {
		b.t.Fatal(err)
	}
}

func (b browser) holds(format string, args ...any) bool {
	b.t.Helper()
	result, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("Boolean("+fmt.Sprintf(format, args...)+")"))
	if err != nil {
		b.t.Fatal(err)
	}
	return result
}

// await waits until an element holds some text.
func (b browser) await(selector, text string) {
	b.t.Helper()
	testkit.Eventually(b.t, selector+" with "+text, func() bool {
		return b.holds("document.querySelector(%q)?.textContent.includes(%q)", selector, text)
	})
}

func (b browser) awaitDrawing() {
	b.t.Helper()
	testkit.Eventually(b.t, "a drawing", func() bool { return b.holds(`/: [1-9]/.test(document.getElementById("fabric").ariaLabel)`) })
}

// press finds and clicks in one step, since the panels are redrawn as counters arrive.
func (b browser) press(selector string) {
	b.t.Helper()
	testkit.Eventually(b.t, selector, func() bool { return b.holds("[...document.querySelectorAll(%q)].find(e => !e.click())", selector) })
}

func (b browser) find(text, name string) {
	b.t.Helper()
	b.do(chromedp.SendKeys(chromedp.ID("search"), text+kb.Enter))
	b.await("#detail h3", name)
}

// awaitColour waits until a canvas has pixels of a colour, or has none.
func (b browser) awaitColour(canvas string, rgb [3]int, present bool) {
	b.t.Helper()
	testkit.Eventually(b.t, fmt.Sprint(canvas, rgb, present), func() bool {
		return present == b.holds(`(c => c.getContext("2d").getImageData(0, 0, c.width, c.height).data)(document.getElementById(%q))
			.some((_, i, p) => i %% 4 == 0 && Math.abs(p[i]-%d) + Math.abs(p[i+1]-%d) + Math.abs(p[i+2]-%d) < 12)`, canvas, rgb[0], rgb[1], rgb[2])
	})
}

func TestThePageShowsAPulledCableHeal(t *testing.T) {
	t.Parallel()
	white, red := [3]int{255, 255, 255}, [3]int{255, 93, 108}
	b, m := openBrowser(t), simulateHostile(t)
	b.do(chromedp.Navigate(m.page()))
	b.awaitDrawing()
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
