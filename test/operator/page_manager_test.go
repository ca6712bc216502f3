package operator

import (
	"net/url"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/heddle-fabric/heddle/internal/inspect"
	"github.com/heddle-fabric/heddle/internal/testkit"
)

const dimmed = `getComputedStyle(document.getElementById("stage")).filter.includes("grayscale")`

func (b browser) awaitOutdated(state string) {
	b.t.Helper()
	b.await("#state.critical", state)
	b.until(`/is from \d{4}-\d\d-\d\d \d\d:\d\d:\d\d/.test(document.getElementById("outdated").innerText) && ` + dimmed)
	b.awaitInView("#outdated")
	b.awaitGone(".rate")
}

func (b browser) awaitLive() {
	b.t.Helper()
	b.await("#state.fine", "Subnet up")
	b.awaitGone("#outdated")
	b.until("!" + dimmed)
}

func TestThePageSaysWhenTheManagerIsFrozenOrCutOff(t *testing.T) {
	t.Parallel()
	m := simulate(t, "fattree2:4", "--sweep", "1")
	b := visit(t, m)
	b.find("leaf1:3", "leaf1")
	b.awaitInView(".rate")

	m.Signal(syscall.SIGSTOP)
	defer m.Signal(syscall.SIGCONT)
	b.awaitOutdated("No contact with the manager")
	m.Signal(syscall.SIGCONT)
	b.awaitLive()

	m.ask("inject", "Unlink H-0")
	b.awaitOutdated("Cut off from the fabric")
	b.await("#findings", "The manager cannot reach the fabric")
	m.ask("inject", "ReLink H-0")
	b.awaitLive()
}

func TestThePageFollowsARestart(t *testing.T) {
	t.Parallel()
	first := simulate(t, "fattree2:8")
	b := visit(t, first)
	first.ask("inject", "Describe H-1 earlier")
	b.await("#events", "earlier")
	b.find("H-30", "H-30")
	first.Stop()
	b.awaitOutdated("No contact with the manager")

	address, err := url.Parse(first.page())
	if err != nil {
		t.Fatal(err)
	}
	simulate(t, "fattree2:4", "--api", address.Host).ask("inject", "Describe H-1 later")
	b.awaitLive()
	b.await("#events", "later")
	b.await("#events", "SUBNET UP")
	b.await("#fabric[aria-label*=': 14 nodes']", "")
	b.awaitGone("#detail")
	if b.holds(`document.getElementById("events").textContent.includes("earlier") || location.search`) {
		t.Error("the earlier run's events, or its selection, are still there")
	}
}

func TestThePageDrainsOnceAndSaysWhatRemains(t *testing.T) {
	t.Parallel()
	m := simulate(t, "fattree2:4")
	b := visit(t, m)
	b.find("spine0", "spine0")
	x, y := b.centre(".drain")
	b.do(chromedp.MouseClickXY(x, y), chromedp.MouseClickXY(x, y, chromedp.ClickCount(2)))
	b.await("dialog[open]", "Move traffic off spine0?")
	if drains := askJSON[[]inspect.Drain](m, "drain"); len(drains) > 0 {
		t.Fatalf("without an answer, the drains are %v", drains)
	}
	b.do(chromedp.MouseClickXY(b.centre("#agree")))
	b.await("#notice", "spine0 is drained. No traffic between hosts crosses it.")
	b.await("#detail .drain", "Undrain")
	b.do(chromedp.MouseClickXY(x, y, chromedp.ClickCount(2))) // the end of a slow double click
	if events := m.ask("events"); strings.Count(events, "Drain") != 1 || b.holds(`document.querySelector("dialog[open]")`) {
		t.Errorf("a question is open, or there was not one drain:\n%s", events)
	}

	m.command("drain", "leaf2", "--force", "--note", "fan").Run() // its status says that traffic remains
	b.await("#drains .drained", "spine0")
	b.await("#drains .warning", "leaf2")
	b.await("#drains .warning", "fan")
	b.find("leaf2", "leaf2")
	b.await("#detail", "Traffic remains")

	b.press("#drains .drained .change")
	b.await("dialog[open]", "Take spine0 back into use?")
	b.press("#agree")
	b.awaitGone("#drains .drained")
}

func TestThePageTakesATokenWhileItIsOpen(t *testing.T) {
	t.Parallel()
	m, b := simulate(t, "fattree2:4"), openBrowser(t)
	address, token, _ := strings.Cut(m.page(), "#")
	b.do(chromedp.Navigate(address))
	b.find("spine0", "spine0")
	drain := func(outcome string) {
		t.Helper()
		b.press(".drain")
		b.await("dialog[open]", "spine0")
		b.press("#agree")
		b.await("#notice", outcome)
	}
	drain("add #token=TOKEN to the address")
	b.holds("location.hash = %q", token)
	b.await("#notice", "The token is accepted")
	drain("spine0 is drained")
	if b.holds("location.hash") {
		t.Error("the token stays in the address")
	}
	b.holds(`location.hash = "token=wrong"`)
	b.await("#notice", "a token that the manager knows")
}

func TestThePageWarnsOfFewUplinksAndOfASwitchThatIsOff(t *testing.T) {
	t.Parallel()
	m := simulate(t, "fattree2:6")
	m.ask("drain", "spine0")
	m.ask("drain", "spine1")
	m.ask("inject", "PowerOff spine0")
	b := visit(t, m)
	b.await("#drains .warning", "leaf0 is left with 1 of its 3 uplinks")
	testkit.Eventually(t, "the loss of spine0", func() bool { return askJSON[[]inspect.Node](m, "nodes", "spine0")[0].Absent })
	b.press("#drains .change")
	b.await("dialog[open]", "Take spine0 back into use?")
	b.press("#agree")
	b.await("#notice", "not in use: spine0 is unreachable")
}
