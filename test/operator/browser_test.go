package operator

import (
	"context"
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/heddle-fabric/heddle/internal/testkit"
)

type browser struct {
	ctx context.Context
	t   testing.TB
}

// chromium is shared, since starting one costs more than most tests. Each test has a window and a profile of its own.
var chromium struct {
	once sync.Once
	ctx  context.Context
	err  error
	stop func()
}

func startChromium(path string) {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.WSURLReadTimeout(testkit.Patience),
		chromedp.DisableGPU, chromedp.WindowSize(1500, 900), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	chromium.ctx, _ = chromedp.NewContext(allocator) // it ends with the allocator
	chromium.stop, chromium.err = stop, chromedp.Do(chromium.ctx)
}

func openBrowser(t testing.TB) browser {
	t.Helper()
	path := testkit.Need(t, "chromium")
	chromium.once.Do(func() { startChromium(path) })
	if chromium.err != nil {
		t.Fatal(chromium.err)
	}
	ctx, cancel := context.WithTimeout(chromium.ctx, 2*testkit.Patience)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx, chromedp.WithNewBrowserContext())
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
	return evaluate[bool](b, "Boolean(%s)", fmt.Sprintf(format, args...))
}

// await waits until an element holds some text.
func (b browser) await(selector, text string) {
	b.t.Helper()
	b.until("document.querySelector(%q)?.textContent.includes(%q)", selector, text)
}

func (b browser) awaitDrawing() {
	b.t.Helper()
	testkit.Eventually(b.t, "a drawing", func() bool { return b.holds(`/: [1-9]/.test(document.getElementById("fabric").ariaLabel)`) })
}

// press clicks an element once it is there, wherever it lies.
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

// visit opens a browser at a manager's page.
func visit(t *testing.T, m manager, first ...chromedp.Action[chromedp.Void]) browser {
	t.Helper()
	b := openBrowser(t)
	b.do(append(first, chromedp.Navigate(m.page()))...)
	b.awaitDrawing()
	return b
}

func evaluate[T any](b browser, format string, args ...any) T {
	b.t.Helper()
	result, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](fmt.Sprintf(format, args...)))
	if err != nil {
		b.t.Fatal(err)
	}
	return result
}

// until waits for a condition in JavaScript.
func (b browser) until(format string, args ...any) {
	b.t.Helper()
	testkit.Eventually(b.t, fmt.Sprintf(format, args...), func() bool { return b.holds(format, args...) })
}

func (b browser) awaitGone(selector string) {
	b.t.Helper()
	b.until("!document.querySelector(%q)?.checkVisibility()", selector)
}

// awaitInView waits until the top of an element can be seen without scrolling.
func (b browser) awaitInView(selector string) {
	b.t.Helper()
	b.until(`(r => r?.height > 0 && r.top >= 0 && r.top + 15 <= innerHeight)(document.querySelector(%q)?.getBoundingClientRect())`, selector)
}

func (b browser) centre(selector string) (x, y float64) {
	b.t.Helper()
	b.awaitInView(selector)
	at := evaluate[[]float64](b, `(r => [r.x + r.width / 2, r.y + r.height / 2])(document.querySelector(%q).getBoundingClientRect())`, selector)
	return at[0], at[1]
}

// awaitRefresh waits until the page has fetched the selected node anew, and shown it.
func (b browser) awaitRefresh() {
	b.t.Helper()
	b.holds("performance.clearResourceTimings()")
	b.until(`performance.getEntriesByType("resource").filter(r => r.name.includes("/nodes/")).length >= 2`)
}
