package workspace

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"io/fs"
	"os"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/awp/awp/internal/keys"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/folder"
)

// InitRequest is the request of [Workspace.Init].
type InitRequest struct {
	// Name goes into a new manifest.
	Name string `json:"name,omitempty"`
	// AgentName is by default the one in IDENTITY.md.
	AgentName string `json:"agentName,omitempty"`
	// WithExamples adds one file of each kind.
	WithExamples bool `json:"withExamples,omitempty"`
	// DryRun changes nothing.
	DryRun bool `json:"dryRun,omitempty"`
}

// InitResult is its result.
type InitResult struct {
	Root   string `json:"root"`
	DryRun bool   `json:"dryRun"`
	// Existed is set if the folder already had a journal.
	Existed bool        `json:"existed"`
	DID     journal.Key `json:"did,omitzero"`
	// Created are the new files and folders, Adopted the files that went into the journal as they were,
	// and Skipped what is left alone.
	Created []string             `json:"created"`
	Adopted []string             `json:"adopted"`
	Skipped []projection.Finding `json:"skipped"`
}

const (
	defaultWorkspaceName = "my-agent-workspace"
	defaultAgentName     = "My Agent"
	manifestPath         = ".awp/" + manifestName
)

var errInitialised = errors.New("the folder has a journal")

// Init makes the folder a workspace. It scaffolds what is missing, and adopts what exists without changing a byte.
// In a folder that has a journal, it only reports.
func (w *Workspace) Init(ctx context.Context, req InitRequest) (result InitResult, err error) {
	defer classify(&err)
	if err := checkGivenName(req.AgentName); err != nil {
		return result, err
	}
	result = InitResult{Root: w.root, DryRun: req.DryRun, Created: []string{}, Adopted: []string{}, Skipped: []projection.Finding{}}
	if !req.DryRun {
		if err := w.vacate(); err != nil {
			return result, err
		}
	}
	unlessInitialised := func() error {
		if w.hasJournal() {
			return errInitialised
		}
		return nil
	}
	if err = unlessInitialised(); err == nil && req.DryRun {
		err = w.rehearseInit(&result)
	} else if err == nil {
		err = w.whileLocked(ctx, unlessInitialised, func() error { return w.initialise(req, &result) })
	}
	if errors.Is(err, errInitialised) {
		if req.Name+req.AgentName != "" {
			w.notify("The workspace and its agent keep their names. Edit %s for the one, and run awp up --name for the other.", manifestPath)
		}
		result, err = surveyOperation.call(ctx, w.asFirst(), result)
	}
	if err == nil && req.WithExamples && !req.DryRun {
		err = w.asFirst().addExamples(ctx, &result)
	}
	return result, err
}

// whileLocked runs work under the lock, unless check fails while it waits, or once it has it.
func (l layout) whileLocked(ctx context.Context, check, work func() error) error {
	lock, err := l.lock(ctx, check)
	if err != nil {
		return err
	}
	if err = check(); err == nil {
		err = work()
	}
	return errors.Join(err, lock.Unlock())
}

func (w *Workspace) initialise(req InitRequest, result *InitResult) error {
	key, err := w.ensureKey()
	if err != nil {
		return err
	}
	result.DID = journal.KeyOf(key)
	missing, err := w.plan(cmp.Or(req.AgentName, defaultAgentName), result)
	if err != nil {
		return err
	}
	digests, err := w.build(missing)
	if err == nil && !present(w.manifestFile()) {
		err = w.writeManifest(cmp.Or(req.Name, defaultWorkspaceName), result.DID)
	}
	if err == nil {
		err = w.createReplica(key, digests)
	}
	if err != nil {
		return err
	}
	r, err := w.openReplica(w.replicaDir(), w.keyFile())
	if err != nil {
		return err
	}
	var report folder.Report
	if err = r.found(req.AgentName); err == nil {
		err = r.forsakeLocked(w.notify) // nothing else uses the replica yet
	}
	if err == nil {
		report, err = r.refresh()
	}
	for _, notice := range r.untold(request{Attended: w.Notify != nil}) {
		w.notify("%s", notice)
	}
	result.note(report, digests)
	return errors.Join(err, r.close())
}

func (w *Workspace) plan(agentName string, result *InitResult) ([]scaffold, error) {
	if !present(w.manifestFile()) {
		result.Created = append(result.Created, manifestPath)
	}
	missing, err := w.missing(append(agentFiles(agentName, result.DID), usualFolders()...))
	for _, s := range missing {
		result.Created = append(result.Created, s.path)
	}
	return missing, err
}

func (r *InitResult) note(report folder.Report, scaffolds map[string]journal.Hash) {
	for _, f := range report.Findings {
		switch _, created := scaffolds[f.Path]; {
		case f.Condition == projection.Added && !created:
			r.Adopted = append(r.Adopted, f.Path)
		case f.Condition == projection.Unrelated, f.Condition == projection.Skipped, f.Condition == projection.Held && !r.Existed:
			r.Skipped = append(r.Skipped, f)
		}
	}
}

// rehearseInit judges the folder's files against a journal that is only in memory.
func (w *Workspace) rehearseInit(result *InitResult) error {
	if _, err := w.plan(defaultAgentName, result); err != nil || !present(w.root) {
		return err
	}
	spool, err := os.MkdirTemp("", "awp-init-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(spool)
	r := &replica{layout: w.layout, key: keys.New(), onProgress: w.progress}
	r.settings = founderSettings(r.key)
	if err := r.attach("journal", journal.Options{FS: vfs.NewMem()}, spool); err != nil {
		return err
	}
	var report folder.Report
	if _, err = r.store.Append(authority.Found(r.key, authority.Profile{Name: defaultAgentName})); err == nil {
		report, err = r.directory.Scan(folder.DryRun)
	}
	result.note(report, nil)
	return errors.Join(err, r.close())
}

var surveyOperation = define("survey", needsReplica, func(j *job, result InitResult) (InitResult, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	report, err := j.directory.Scan(folder.DryRun)
	if err == nil && !result.DryRun {
		_, err = j.refreshLocked(0)
	}
	if err == nil && !result.DryRun {
		result.Created, err = j.restoreMarks()
		err = cmp.Or(err, j.forsakeLocked(j.notify))
	}
	if err == nil && !result.DryRun && !present(j.manifestFile()) {
		result.Created = append(result.Created, manifestPath)
		err = j.writeManifest(defaultWorkspaceName, j.settings.Member)
	}
	result.Existed, result.DID = true, j.settings.Member
	result.note(report, nil)
	return result, err
})

// ensureKey returns the workspace's key, making one if there is none.
func (l layout) ensureKey() (ed25519.PrivateKey, error) {
	key, err := keys.Load(l.keyFile())
	if errors.Is(err, fs.ErrNotExist) {
		key = keys.New()
		return key, keys.Save(l.keyFile(), key)
	} else if err != nil {
		return nil, err
	}
	return key, os.Chmod(l.keyFile(), 0o600)
}

func founderSettings(key ed25519.PrivateKey) settings {
	return settings{Member: journal.KeyOf(key), Secrets: []storedSecret{storedSecret(journal.NewSealingSecret())}}
}

// createReplica prepares a new journal, whose first event is made when it is opened.
func (w *Workspace) createReplica(key ed25519.PrivateKey, scaffolds map[string]journal.Hash) error {
	s := founderSettings(key)
	if m, _ := readJSON[manifest](w.manifestFile()); m.Agent.DID != "" && m.Agent.DID != s.Member.String() {
		w.notify("The manifest names %s, whose key is not here, so this machine signs as %s.", m.Agent.DID, s.Member)
	}
	s.Scaffolds = scaffolds
	return w.replicaDir().create(s)
}

// found makes the first event of a new journal, unless that is done.
func (r *replica) found(name string) error {
	switch empty := r.store.End() == 0; {
	case r.settings.Journal != journal.Hash{} && empty:
		return errNoStore
	case r.settings.Journal != journal.Hash{}:
		return nil
	case empty:
		if _, err := r.store.Append(authority.Found(r.key, profileOf(r.key, r.agentName(name), r.settings.sealingKey()))); err != nil {
			return err
		}
	}
	return r.amend(func(s *settings) { s.Journal = r.store.ID() })
}
