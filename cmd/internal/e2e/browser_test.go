package e2e

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

// A browser is headless Chromium, with a dashboard open. Anything on its console fails the test.
type browser struct {
	site
	ctx context.Context
	// mayFail is set by a test in which requests are meant to be refused, or to find no server.
	mayFail *atomic.Bool
}

func findBrowser(t *testing.T) string {
	for _, name := range []string{os.Getenv("AWP_BROWSER"), "chromium-headless-shell", "chromium", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	if os.Getenv("CI") == "true" {
		t.Fatal("there is no Chromium on PATH")
	}
	t.Skip("there is no Chromium on PATH, or in AWP_BROWSER")
	return ""
}

func (s site) openIn(program string) browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.DisableGPU, chromedp.UserDataDir(s.t.TempDir()),
		chromedp.Env("HOME="+s.t.TempDir()), chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(allocator)
	b, messages := browser{s, ctx, new(atomic.Bool)}, chromedp.Console(ctx)
	var listening sync.WaitGroup
	listening.Go(func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			if !b.mayFail.Load() || !strings.HasPrefix(message.Text, "Failed to load resource") {
				s.t.Errorf("the console says: %s", message)
			}
		}
	})
	s.t.Cleanup(func() {
		closeTab()
		stop()
		listening.Wait()
	})
	b.do(chromedp.EmulateViewport(1440, 900), chromedp.Navigate(s.URL))
	return b
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, ample)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

func evaluate[T any](b browser, expression string) T {
	return must(chromedp.Run(b.ctx, chromedp.Evaluate[T](expression)))
}

func (b browser) text(selector string) string {
	return evaluate[string](b, fmt.Sprintf(`document.querySelector(%q)?.textContent ?? ""`, selector))
}

// each returns what an expression makes of each element e that a selector finds.
func (b browser) each(selector, expression string) []string {
	return evaluate[[]string](b, fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => String(%s))`, selector, expression))
}

func (b browser) texts(selector string) []string { return b.each(selector, "e.textContent") }

func (b browser) sees(selector, text string) {
	b.t.Helper()
	await(b.t, selector+" shows "+text, func() bool { return strings.Contains(b.text(selector), text) })
}

// isCurrent waits until the page has all the events of its machine.
func (b browser) isCurrent() {
	b.t.Helper()
	await(b.t, "the page has every event", func() bool {
		return strings.Contains(strings.ReplaceAll(b.text(".pulse"), ",", ""), fmt.Sprintf("· %d events", b.machine.eventCount()))
	})
}

func (b browser) open(path string) {
	b.t.Helper()
	b.isCurrent()
	b.do(chromedp.Navigate(b.root + path))
}

// leaveBy clicks on what leads to another page, and waits for that.
func (b browser) leaveBy(selector string) {
	b.t.Helper()
	evaluate[bool](b, "window.isLeft = true")
	b.do(chromedp.Click(selector))
	await(b.t, selector+" has led on", func() bool {
		isThere, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](`!window.isLeft && document.readyState == "complete"`))
		return err == nil && isThere // there is nothing to ask between two pages
	})
}

// fill replaces what a form's fields have. They are pairs of a name and a value.
func (b browser) fill(form string, fields ...string) {
	for field := range slices.Chunk(fields, 2) {
		b.each(fmt.Sprintf("%s [name=%q]", form, field[0]), fmt.Sprintf(`(e.value = %q, e.dispatchEvent(new Event("input", {bubbles: true})))`, field[1]))
	}
}

// act takes some steps that send a form, and returns what the page says of it, once that is up to date.
func (b browser) act(steps ...chromedp.Action[chromedp.Void]) string {
	b.t.Helper()
	b.each("#outcome", `e.textContent = ""`)
	b.do(steps...)
	var said string
	await(b.t, "the action has ended, or asks", func() bool {
		said = cmp.Or(b.text("#question[open] p"), b.text("#outcome"), said)
		return said != "" && evaluate[bool](b, `!sending.size || question.open`)
	})
	return said
}

func (b browser) press(selector string) string {
	b.t.Helper()
	return b.act(chromedp.Click(selector))
}

// freeze keeps the page as it is until its next action, as a slow line would.
func (b browser) freeze() { b.each("main", `e.dataset.still = ""`) }

// watchedPair returns a hub with some tasks, the machine of a second agent, and the hub's dashboard in a browser.
func watchedPair(t *testing.T, tasks ...string) (hub, builder *machine, b browser) {
	t.Parallel()
	program := findBrowser(t)
	hub = initialised(t).withTasks(tasks...)
	builder = hub.admit("Builder")
	return hub, builder, hub.dashboard().openIn(program)
}

// photograph saves the page, light, dark and on a phone, if AWP_SCREENSHOTS names a folder.
func (b browser) photograph(name string) {
	dir := os.Getenv("AWP_SCREENSHOTS")
	if dir == "" {
		return
	}
	for _, look := range []string{"dark", "phone", "light"} {
		scheme := emulation.MediaFeature{Name: "prefers-color-scheme", Value: strings.Replace(look, "phone", "light", 1)}
		must(chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{&scheme}}))
		b.do(chromedp.EmulateViewport(cmp.Or(map[string]int64{"phone": 390}[look], 1440), 900))
		check(os.WriteFile(filepath.Join(dir, name+"-"+look+".png"), must(chromedp.Run(b.ctx, chromedp.FullScreenshot(100))), 0o644))
	}
}
