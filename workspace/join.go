package workspace

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/awp/awp/internal/keys"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/folder"
	"github.com/awp/awp/sync"
)

// JoinRequest is the request of [Workspace.Join].
type JoinRequest struct {
	Token string `json:"token"`
	// Name is a new agent's; by default, the one in IDENTITY.md, or the folder's.
	Name string `json:"name,omitempty"`
	// Merge allows files to become shared, and keeps the lines of both where one differs from the swarm's.
	Merge bool `json:"merge,omitempty"`
	// Via and Credentials are as in [Endpoints]. For an external NATS cluster, Via can carry this machine's password.
	Via         *string `json:"via,omitempty"`
	Credentials *string `json:"credentials,omitempty"`
	// Timeout, if set, is how long to wait for the hub.
	Timeout time.Duration `json:"timeout,omitempty"`
}

// JoinResult is its result.
type JoinResult struct {
	Root    string       `json:"root"`
	Journal journal.Hash `json:"journal"`
	// Existed is set if the folder was a replica of this journal already.
	Existed bool `json:"existed"`
	// Merged are the files that became shared or were merged.
	Merged []string `json:"merged"`
	// Archive is where the folder's earlier journal now is, if it had one.
	Archive string `json:"archive,omitempty"`
}

// Join makes the folder a replica of an invitation's journal, and returns when it has caught up. It stops a daemon
// that is running there. Until it succeeds it changes nothing outside .awp/, and can be repeated with the
// same invitation, as it must be after [CodeMergeNeeded].
func (w *Workspace) Join(ctx context.Context, req JoinRequest) (result JoinResult, err error) {
	defer classify(&err)
	token, err := sync.ParseToken(req.Token)
	if err != nil {
		return result, failf(CodeInvalid, "%v", err)
	}
	if token.Self && req.Name != "" {
		w.notify("A further machine has its agent's name, so --name is not used. awp up --name renames the agent.")
	}
	if err := checkGivenName(req.Name); err != nil {
		return result, err
	}
	j := joining{Workspace: w, JoinRequest: req, token: token}
	if j.Credentials, err = locateCredentials(req.Credentials); err == nil {
		j.route, err = j.rerouted(route{})
	}
	if err != nil {
		return result, err
	}
	if err := w.vacate(); err != nil {
		return result, err
	}
	h := w.home()
	wasPlain := !present(w.inside()) && !present(string(h))
	if err := w.prepare(h); err != nil {
		return result, err
	}
	guard := flock.New(filepath.Join(w.runDir(), "join.lock"))
	if won, err := guard.TryLock(); !won {
		return result, cmp.Or[error](err, failf(CodeBusy, "another awp join is at work in this folder"))
	}
	defer guard.Close()

	result = JoinResult{Root: w.root, Journal: token.Journal, Merged: []string{}}
	if result.Existed, err = j.rejoin(ctx); err != nil || result.Existed {
		return result, err
	}
	if token.Seed == (sync.Token{}).Seed {
		err = failf(CodeRefused, "that token is only the hub's address, for a folder that is a replica already; ask for one from awp invite")
	} else {
		err = j.apply(ctx)
	}
	if err != nil {
		if wasPlain && hasCode(err, CodeRefused) {
			_, _ = os.RemoveAll(w.inside()), os.RemoveAll(string(h))
		}
		return result, err
	}
	if err := j.fetch(ctx, &result); err != nil {
		return result, err
	}
	return result, w.withoutDaemon(ctx, func() error { return j.install(&result) })
}

// joining prepares a replica aside, where it waits until the folder's files are known to fit.
type joining struct {
	*Workspace
	JoinRequest
	token sync.Token
	route route
}

// stage is in the home, which may move when the lock is taken.
func (j joining) stage() string {
	return j.home().inside("joining", journal.Hash(journal.KeyOf(j.token.Key())).Short())
}

func (j joining) rerouted(r route) (route, error) {
	return r.amend(j.Via, j.Credentials, j.token.Hub.External != journal.Key{})
}

func (j joining) stagedKey() string         { return filepath.Join(j.stage(), keyName) }
func (j joining) stagedReplica() replicaDir { return replicaDir(filepath.Join(j.stage(), "replica")) }
func (j joining) patience() time.Duration   { return cmp.Or(j.Timeout, hubPatience) }

// withoutDaemon runs work under the lock, stopping a daemon that has it.
func (w *Workspace) withoutDaemon(ctx context.Context, work func() error) error {
	lock, err := w.lock(ctx, func() error {
		_, err := w.Down(ctx)
		return err
	})
	if err != nil {
		return err
	}
	return errors.Join(work(), lock.Unlock())
}

// rejoin reports whether the folder already has the journal. It then takes only the hub's address from the token, if that is newer.
func (j joining) rejoin(ctx context.Context) (bool, error) {
	s, err := j.replicaDir().load()
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case err != nil:
		return false, err
	case s.Journal != j.token.Journal:
		members, err := j.asFirst().Members(ctx)
		if err == nil && slices.ContainsFunc(members.Members, func(m Member) bool { return !m.Here && !m.Removed }) {
			err = failf(CodeRefused, "this folder belongs to another swarm, and a folder holds one journal; join in a different folder, or first run awp leave")
		}
		return false, err
	}
	isNews, err := lacksOperation.call(ctx, j.asFirst(), j.token.Hub.Declared)
	isDetour := s.Via != "" && j.Via == nil && s.to(j.token.Hub).Probe(ctx) != nil
	if err != nil || !isNews && !isDetour && j.Via == nil && j.Credentials == nil {
		return true, err
	}
	if isDetour {
		s.Via = "" // it led to the old hub
	}
	way, err := j.rerouted(s.route)
	if err != nil {
		return true, err
	} else if err := way.to(j.token.Hub).Probe(ctx); err != nil {
		return true, failf(CodeNoHub, "%v, so this replica keeps the address that it has; ask for a new one, from awp hub address", err)
	}
	return true, j.withoutDaemon(ctx, func() error {
		if s, err = j.replicaDir().load(); err != nil {
			return err
		}
		s.Hub, s.route, s.Copied = &j.token.Hub, way, ""
		return j.replicaDir().save(s)
	})
}

var lacksOperation = define("lacks", needsRecords, func(j *job, event journal.Hash) (bool, error) { return !j.has(event), nil })

// apply has the hub admit the folder's key or, if that is a member on another machine, a new one.
func (j joining) apply(ctx context.Context) error {
	if present(j.stagedReplica().settingsFile()) {
		return nil
	}
	if err := errors.Join(makePrivateDir(filepath.Dir(j.stage())), makePrivateDir(j.stage())); err != nil {
		return err
	}
	key, err := keys.Load(j.stagedKey())
	if errors.Is(err, fs.ErrNotExist) {
		key, err = keys.Load(j.keyFile())
	}
	if errors.Is(err, fs.ErrNotExist) {
		key, err = keys.New(), nil
	}
	if err != nil {
		return err
	}
	if err = j.applyAs(ctx, key); errors.Is(err, authority.ErrKeyTaken) {
		err = j.applyAs(ctx, keys.New())
	}
	if errors.Is(err, sync.ErrRefused) {
		if _ = os.RemoveAll(j.stage()); errors.Is(err, sync.ErrCredentials) {
			return err
		}
		return failf(CodeRefused, "%v; ask for a new one, from awp invite", err)
	}
	return err
}

func (j joining) applyAs(ctx context.Context, key ed25519.PrivateKey) error {
	if err := keys.Save(j.stagedKey(), key); err != nil {
		return err
	}
	// A retry must ask with the same secret, as the first attempt may have been admitted.
	secrets := []journal.SealingSecret{journal.SealingSecret(keys.Derive(key, "sealing for "+j.token.Journal.String()).Seed())}
	ctx, cancel := context.WithTimeout(ctx, j.patience())
	defer cancel()
	token := j.token
	token.Hub = j.route.to(token.Hub)
	handed, err := sync.Apply(ctx, token, key, profileOf(key, j.agentName(j.Name), secrets[0].Key()))
	if err != nil {
		return err
	}
	if j.token.Self {
		secrets = handed
	}
	s := settings{Journal: j.token.Journal, Member: journal.KeyOf(key), Hub: &j.token.Hub, route: j.route}
	for _, secret := range secrets {
		s.Secrets = append(s.Secrets, storedSecret(secret))
	}
	return j.stagedReplica().create(s)
}

// fetch brings the staged replica up to date, and compares the folder's files with it.
func (j joining) fetch(ctx context.Context, result *JoinResult) (err error) {
	r, err := j.openReplica(j.stagedReplica(), j.stagedKey())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.close()) }()
	node := sync.Start(sync.Config{Replica: r.forSync(), Hub: j.route.to(j.token.Hub)})
	err = node.Sync(ctx, j.patience())
	node.Close()
	if err := cmp.Or(unlessMissing(err), r.keepKeys()); err != nil { // a third machine's large file need not hold up a join
		return err
	}
	member, err := r.memberFor(r.first)
	if err == nil && !j.token.Self && j.Name != "" && j.Name != member.Agent.Name {
		_, err = r.store.Append(authority.Rename(r.key, j.Name))
	}
	if err != nil {
		return err
	}
	report, err := r.directory.Scan(folder.DryRun)
	if err != nil {
		return err
	}
	return j.judge(report.Findings, result, func(path string) bool {
		file, _ := r.state.FileAt(path)
		return file.Exists
	})
}

func (j joining) judge(findings []projection.Finding, result *JoinResult, isInSwarm func(path string) bool) error {
	var list strings.Builder
	dropped := j.droppedScaffolds()
	for _, f := range findings {
		switch {
		case j.isUntouched(f.Path, dropped):
			continue
		case f.Condition == projection.Edited, f.Condition == projection.Held && isInSwarm(f.Path):
			list.WriteString("\n  " + f.Path + " differs from the swarm's")
		case f.Condition == projection.Added && projection.ScopeOf(f.Path) == projection.Shared:
			list.WriteString("\n  " + f.Path + " would be shared with every member")
		default:
			continue
		}
		result.Merged = append(result.Merged, f.Path)
	}
	if j.Merge || len(result.Merged) == 0 {
		return nil
	}
	needed := failf(CodeMergeNeeded, "this folder has files of its own:%s\nRepeat the command with --merge, which keeps the lines of both, or move them away first.", &list)
	needed.Paths = result.Merged
	return needed
}

// droppedScaffolds returns what init wrote, if the folder is now to be an agent that has its own.
func (j joining) droppedScaffolds() map[string]journal.Hash {
	if earlier, _ := j.replicaDir().load(); j.token.Self {
		return earlier.Scaffolds
	}
	return nil
}
