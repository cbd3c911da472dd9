package replica

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/folder"
)

// Refresh journals every hand edit and writes every file that is behind.
func (r *Replica) Refresh() (report folder.Report, err error) {
	err = r.Maintain(func(tx *Txn) error {
		report, err = tx.Rescan(0)
		return err
	})
	return report, err
}

// Other packages add to these from init.
var (
	// AfterScan runs after each scan of the folder.
	AfterScan []func(*Txn) error
	// AfterErasure runs after a redaction.
	AfterErasure []func(*Txn) error
)

func (tx *Txn) runAll(hooks []func(*Txn) error) error {
	for _, hook := range hooks {
		if err := hook(tx); err != nil {
			return err
		}
	}
	return nil
}

// Rescan is [Replica.Refresh] for a transaction: for the whole folder, or within some entries at its top.
func (tx *Txn) Rescan(mode folder.Mode, within ...string) (folder.Report, error) {
	r := tx.Replica
	if err := r.keepKeysLocked(); err != nil {
		return folder.Report{}, err
	}
	report, err := r.folder.Scan(mode, within...)
	if err = errors.Join(err, tx.runAll(AfterScan), tx.erase(mode&folder.Hasty == 0)); err != nil { // a failed scan must not put off an erasure
		return report, err
	}
	write := r.folder.Write
	if mode&folder.Hasty != 0 {
		write = func() ([]projection.Finding, error) { return r.folder.WriteAtLeast() }
	}
	unwritten, err := write()
	if err != nil {
		return report, err
	}
	if report.Findings, err = r.stillDamaged(report.Findings); err != nil {
		return report, err
	}
	report.Findings = afterWrite(report.Findings, unwritten)
	return report, tx.Upkeep()
}

// stillDamaged leaves out the damage that a write has just replaced.
func (r *Replica) stillDamaged(findings []projection.Finding) ([]projection.Finding, error) {
	var damaged []string
	findings = slices.DeleteFunc(findings, func(f projection.Finding) bool {
		if f.Condition.IsDamage() {
			damaged = append(damaged, f.Path)
		}
		return f.Condition.IsDamage()
	})
	if len(damaged) == 0 {
		return findings, nil
	}
	again, err := r.folder.Capture(folder.KeepMissing, damaged...)
	findings = append(findings, again...)
	slices.SortFunc(findings, func(a, b projection.Finding) int { return strings.Compare(a.Path, b.Path) })
	return findings, err
}

// Due returns when a file that has just gone can be told from one that is being replaced, or zero.
func (r *Replica) Due() time.Time {
	r.lock()
	defer r.unlock()
	return r.folder.Due()
}

// afterWrite adds to a scan's findings those of the write that followed it.
func afterWrite(scanned, unwritten []projection.Finding) []projection.Finding {
	at := map[string]int{}
	for i, f := range scanned {
		at[f.Path] = i
	}
	for _, f := range unwritten {
		if i, seen := at[f.Path]; seen {
			scanned[i] = f
		} else {
			scanned = append(scanned, f)
		}
	}
	return scanned
}

// ProblemsIn returns the findings that need attention.
func ProblemsIn(report folder.Report) (problems []projection.Finding) {
	for _, f := range report.Findings {
		if f.Condition.IsProblem() {
			problems = append(problems, f)
		}
	}
	return problems
}

// Explain says, in a line, what is wrong with a file and how to mend it.
func Explain(f projection.Finding) string {
	switch {
	case f.Secret:
		return fmt.Sprintf(
			"%s is held back (your save is not recorded): %s, which every member would read; "+
				"remove the secret, or share it with awp add --allow-secret %s",
			f.Path, f.Detail, shellescape.Quote(f.Path))
	case f.Condition == projection.Missing:
		return fmt.Sprintf("%s is missing; run awp restore PATH to get it back, or awp rm PATH to confirm the deletion (%s)",
			f.Path, f.Detail)
	case f.Condition.IsDamage():
		return fmt.Sprintf("%s looks damaged: %s; run awp restore PATH to get the journal's version back, or awp add PATH to keep the file as it is", f.Path, f.Detail)
	case f.Condition == projection.Held && strings.Contains("/"+f.Path, "/threads/thr_"):
		return f.Path + " only displays a thread, so your edit is not sent; reply with awp send, and run awp restore PATH to undo the edit"
	case f.Condition == projection.Held && f.Draft != journal.Hash{}:
		return fmt.Sprintf("%s is held back (your save is not recorded): %s; "+
			"fix the file, or run awp restore PATH to discard the save (event %s keeps your text)",
			f.Path, f.Detail, f.Draft.Short())
	case f.Restorable:
		return fmt.Sprintf(
			"%s is held back (this version is not recorded): %s; "+
				"run awp add PATH to keep this version, or awp restore PATH to get the journal's version back",
			f.Path, f.Detail)
	case f.Condition == projection.Unaccepted:
		return fmt.Sprintf("%s is not written to this machine, as %s; read it with awp-replay blame %s, then run awp accept %[3]s or name it in .awpignore", f.Path, f.Detail, shellescape.Quote(f.Path))
	case f.Condition == projection.Unwritten:
		return fmt.Sprintf("%s is out of date, as it cannot be written: %s", f.Path, f.Detail)
	}
	return fmt.Sprintf("%s is not journaled: %s", f.Path, f.Detail)
}
