// Package setup begins or ends a folder's life as a replica.
package setup

import (
	"cmp"
	"context"
	"errors"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/folder"
	"github.com/awp/awp/workspace/internal/home"
	"github.com/awp/awp/workspace/internal/input"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
	"github.com/awp/awp/workspace/internal/scaffold"
	"github.com/awp/awp/workspace/internal/socket"
)

// InitRequest is the request of [Workspace.Init].
type InitRequest struct {
	Name         string `json:"name,omitempty" flag:"-n" help:"the workspace's name, for a new manifest"`
	AgentName    string `json:"agentName,omitempty" help:"the agent's name (default: the one in IDENTITY.md)"`
	WithExamples bool   `json:"withExamples,omitempty" flag:"-e" help:"add one file of each kind"`
	DryRun       bool   `json:"dryRun,omitempty" help:"only say what would happen"`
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
	// Unjournaled counts the files in all that, up to 5,000.
	Unjournaled int `json:"unjournaled,omitempty"`
}

const (
	defaultWorkspaceName = "my-agent-workspace"
	defaultAgentName     = "My Agent"
)

var errInitialised = errors.New("the folder has a journal")

// InitOp makes the folder a workspace. It scaffolds what is missing, and adopts what exists without changing a byte.
// In a folder that has a journal, it only reports.
var InitOp = op.Declare("init", op.Writes,
	func(ctx context.Context, w *op.Handle, req InitRequest) (result InitResult, err error) {
		if err := input.CheckGivenName(req.AgentName); err != nil {
			return result, err
		}
		result = InitResult{
			Root: w.Root, DryRun: req.DryRun, Created: []string{}, Adopted: []string{}, Skipped: []projection.Finding{},
		}
		if !req.DryRun {
			if err := home.Vacate(w); err != nil {
				return result, err
			}
		}
		unlessInitialised := func() error {
			if home.Of(w).HasJournal() {
				return errInitialised
			}
			return nil
		}
		if err = unlessInitialised(); err == nil && req.DryRun {
			err = rehearseInit(w, &result)
		} else if err == nil {
			err = home.Of(w).WhileLocked(ctx, unlessInitialised, func() error { return initialise(w, req, &result) })
		}
		if errors.Is(err, errInitialised) {
			if req.Name+req.AgentName != "" {
				w.Notifyf("The workspace and its agent keep their names. To rename the workspace, edit %s. To rename the agent, run awp up --name.",
					home.ManifestPath)
			}
			result, err = surveyStep.Call(ctx, w.AsFirst(), result)
		}
		if err == nil && req.WithExamples && !req.DryRun {
			err = addExamples(ctx, w.AsFirst(), &result)
		}
		return result, err
	}).
	Command("init [DIR]", "Make a folder a workspace, keeping the files that it has", "my-agent --agent-name Scout")

func initialise(w *op.Handle, req InitRequest, result *InitResult) (err error) {
	key, err := home.Of(w).EnsureKey()
	if err != nil {
		return err
	}
	result.DID = journal.KeyOf(key)
	missing, err := planScaffolds(w, cmp.Or(req.AgentName, defaultAgentName), result)
	if err != nil {
		return err
	}
	digests, err := scaffold.Build(home.Of(w), missing)
	if err == nil && !home.Present(home.Of(w).ManifestFile()) {
		err = home.Of(w).WriteManifest(cmp.Or(req.Name, defaultWorkspaceName), result.DID, w.Now())
	}
	if err != nil {
		return err
	}
	if err := replica.Create(w, key, digests); err != nil {
		return err
	}
	r, err := replica.OpenAt(w, home.Of(w).ReplicaDir(), home.Of(w).KeyFile())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.Close()) }()
	if err := r.Found(req.AgentName); err != nil {
		return err
	} else if err := r.OverruleMarker(w.Notifyf); err != nil {
		return err
	}
	report, err := r.Refresh()
	for _, notice := range r.TakeNotices(socket.Request{Attended: w.Notify != nil}) {
		w.Notifyf("%s", notice)
	}
	result.note(report, digests)
	return err
}

func planScaffolds(w *op.Handle, agentName string, result *InitResult) ([]scaffold.Item, error) {
	if !home.Present(home.Of(w).ManifestFile()) {
		result.Created = append(result.Created, home.ManifestPath)
	}
	missing, err := scaffold.MissingAmong(home.Of(w),
		append(scaffold.AgentFiles(agentName, result.DID, w.Now()), scaffold.UsualFolders()...))
	for _, s := range missing {
		result.Created = append(result.Created, s.Path)
	}
	return missing, err
}

func (r *InitResult) note(report folder.Report, scaffolds map[string]journal.Hash) {
	r.Unjournaled = report.Unjournaled().Files
	for _, f := range report.Findings {
		switch _, created := scaffolds[f.Path]; {
		case f.Condition == projection.Added && !created:
			r.Adopted = append(r.Adopted, f.Path)
		case f.Condition == projection.Unrelated, f.Condition == projection.Skipped,
			f.Condition == projection.Held && !r.Existed:
			r.Skipped = append(r.Skipped, f)
		}
	}
}

func rehearseInit(w *op.Handle, result *InitResult) error {
	if _, err := planScaffolds(w, defaultAgentName, result); err != nil || !home.Present(w.Root) {
		return err
	}
	return replica.Rehearse(w, defaultAgentName, func(report folder.Report) { result.note(report, nil) })
}

var surveyStep = replica.Define("survey", op.Writes, func(j *replica.Job, result InitResult) (InitResult, error) {
	result.Existed, result.DID = true, j.Replica.Settings().Member
	err := j.Replica.Maintain(func(tx *replica.Txn) error {
		report, err := tx.Folder.Scan(folder.DryRun)
		if result.note(report, nil); err != nil || result.DryRun {
			return err
		} else if _, err := tx.Rescan(0); err != nil {
			return err
		} else if result.Created, err = tx.RestoreMarks(); err != nil {
			return err
		} else if err := j.Replica.OverruleMarker(j.Notify); err != nil || home.Present(j.Replica.Layout.ManifestFile()) {
			return err
		}
		result.Created = append(result.Created, home.ManifestPath)
		return j.Replica.Layout.WriteManifest(defaultWorkspaceName, j.Replica.Settings().Member, tx.Now)
	})
	return result, err
})
