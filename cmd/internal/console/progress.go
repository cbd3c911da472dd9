package console

import (
	"os"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/awp/awp/workspace"
)

// meter shows long work on stderr, if that is a terminal.
type meter struct {
	started time.Time
	stage   string
	bar     *progressbar.ProgressBar
}

func (m *meter) Show(p workspace.Progress) {
	const brief = 500 * time.Millisecond
	if time.Since(m.started) < brief || p.Total < 2 || !IsTerminal(os.Stderr) {
		return
	}
	if m.bar == nil || p.Stage != m.stage || p.Total != m.bar.GetMax() {
		m.Clear()
		m.stage, m.bar = p.Stage, progressbar.NewOptions(p.Total, progressbar.OptionSetWriter(os.Stderr),
			progressbar.OptionSetDescription(p.Stage),
			progressbar.OptionShowCount(), progressbar.OptionClearOnFinish(), progressbar.OptionThrottle(100*time.Millisecond))
	}
	_ = m.bar.Set(p.Done) // it is only a display
}

func (m *meter) Clear() {
	if m.bar != nil {
		_ = m.bar.Clear()
		m.bar = nil
	}
}
