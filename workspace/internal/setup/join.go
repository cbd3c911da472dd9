package setup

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

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/keys"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/folder"
	"github.com/awp/awp/sync"
	"github.com/awp/awp/workspace/internal/cluster"
	"github.com/awp/awp/workspace/internal/home"
	"github.com/awp/awp/workspace/internal/input"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
	"github.com/awp/awp/workspace/internal/scaffold"
	"github.com/awp/awp/workspace/internal/socket"
)

// JoinRequest is the request of [Workspace.Join].
type JoinRequest struct {
	Token string `json:"token"`
	Name  string `json:"name,omitempty" help:"a new agent's name (default: the one in IDENTITY.md, else the folder's)"`
	Merge bool   `json:"merge,omitempty" help:"share this folder's files; where a file differs from the swarm's, keep the lines of both versions"`
	// Via and Credentials are as in [Endpoints]. For an external NATS cluster, Via can carry this machine's password.
	Via         *string       `json:"via,omitempty" flag:"URLS" help:"reach the hub at these URLs instead of the URLs that it advertises"`
	Credentials *string       `json:"credentials,omitempty" flag:"--nats-creds FILE" help:"the credentials for an external NATS cluster"`
	Timeout     time.Duration `json:"timeout,omitempty" help:"how long to wait for the hub (default 5s without progress)"`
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

// JoinOp makes the folder a replica of an invitation's journal, and returns when it has caught up. It stops a daemon
// that is running there. Until it succeeds it changes nothing outside .awp/, and can be repeated with the
// same invitation, as it must be after [CodeMergeNeeded].
var JoinOp = op.Declare("join", op.Writes,
	func(ctx context.Context, w *op.Handle, req JoinRequest) (result JoinResult, err error) {
		token, err := sync.ParseToken(req.Token)
		if err != nil {
			return result, op.Invalid(err)
		}
		if token.Self && req.Name != "" {
			w.Notifyf("Another machine of an agent always has that agent's name, so --name is ignored. To rename the agent, run awp up --name.")
		}
		if err := input.CheckGivenName(req.Name); err != nil {
			return result, err
		}
		j := joining{w: w, JoinRequest: req, token: token}
		if j.Credentials, err = cluster.LocateCredentials(req.Credentials); err != nil {
			return result, err
		}
		j.route, err = j.rerouted(home.Route{})
		if err != nil {
			return result, err
		}
		if socket.IsDenied(ctx, home.Of(w)) {
			return result, op.Sandboxed("reach the hub")
		} else if err := home.Vacate(w); err != nil {
			return result, err
		}
		h := home.Of(w).Home()
		wasPlain := !home.Present(home.Of(w).Inside()) && !home.Present(string(h))
		if err := home.Of(w).Prepare(h); err != nil {
			return result, err
		}
		guard := flock.New(filepath.Join(home.Of(w).RunDir(), "join.lock"))
		if won, err := guard.TryLock(); err != nil {
			return result, err
		} else if !won {
			return result, op.Failf(op.CodeBusy, "another awp join is running in this folder")
		}
		defer guard.Close()

		result = JoinResult{Root: w.Root, Journal: token.Journal, Merged: []string{}}
		if result.Existed, err = j.rejoin(ctx); err != nil || result.Existed {
			return result, err
		}
		if token.Seed == (sync.Token{}).Seed {
			err = op.Failf(op.CodeRefused,
				"that token only gives the hub's address to a folder that has already joined; ask for a token from awp invite")
		} else {
			err = j.apply(ctx)
		}
		if err != nil {
			if wasPlain && op.HasCode(err, op.CodeRefused) {
				_, _ = os.RemoveAll(home.Of(w).Inside()), os.RemoveAll(string(h))
			}
			return result, err
		}
		if err := j.fetch(ctx, &result); err != nil {
			return result, err
		}
		return result, replica.WithoutDaemon(ctx, w, func() error { return j.install(&result) })
	}).
	Command("join TOKEN [DIR]", "Make a folder a replica of the swarm that invited it, and start its daemon",
		`"$TOKEN" my-replica`)

// joining prepares a replica aside, where it waits until the folder's files are known to fit.
type joining struct {
	w *op.Handle
	JoinRequest
	token sync.Token
	route home.Route
}

// stage is in the home, which may move when the lock is taken.
func (j joining) stage() string {
	return home.Of(j.w).Home().Inside("joining", journal.Hash(journal.KeyOf(j.token.Key())).Short())
}

func (j joining) rerouted(r home.Route) (home.Route, error) {
	return cluster.AmendRoute(r, j.Via, j.Credentials, j.token.Hub.External != journal.Key{})
}

func (j joining) stagedKey() string { return filepath.Join(j.stage(), home.KeyName) }

func (j joining) stagedReplica() home.ReplicaDir {
	return home.ReplicaDir(filepath.Join(j.stage(), "replica"))
}

func (j joining) patience() time.Duration { return cmp.Or(j.Timeout, cluster.HubPatience) }

// rejoin reports whether the folder already has the journal. It then takes only the hub's address from the token, if
// that is newer.
func (j joining) rejoin(ctx context.Context) (bool, error) {
	s, err := home.Of(j.w).ReplicaDir().Load()
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case err != nil:
		return false, err
	case s.Journal != j.token.Journal:
		members, err := cluster.MembersOp.Call(ctx, j.w.AsFirst(), op.None{})
		if err == nil && slices.ContainsFunc(members.Members, func(m cluster.Member) bool { return !m.Here && !m.Removed }) {
			err = op.Failf(op.CodeRefused, "this folder belongs to another swarm, and a folder can hold only one journal; "+
				"join in a different folder, or first run awp leave")
		}
		return false, err
	}
	isNews, err := lacksStep.Call(ctx, j.w.AsFirst(), j.token.Hub.Declared)
	isDetour := s.Via != "" && j.Via == nil && s.To(j.token.Hub).Probe(ctx) != nil
	if err != nil || !isNews && !isDetour && j.Via == nil && j.Credentials == nil {
		return true, err
	}
	if isDetour {
		s.Via = "" // it led to the old hub
	}
	way, err := j.rerouted(s.Route)
	if err != nil {
		return true, err
	} else if err := way.To(j.token.Hub).Probe(ctx); err != nil {
		return true, op.Failf(op.CodeNoHub,
			"%v, so this replica keeps its current address for the hub; ask for a new token from awp hub address", err)
	}
	return true, replica.WithoutDaemon(ctx, j.w, func() error {
		if s, err = home.Of(j.w).ReplicaDir().Load(); err != nil {
			return err
		}
		s.Hub, s.Route, s.Copied = &j.token.Hub, way, ""
		return home.Of(j.w).ReplicaDir().Save(s)
	})
}

var lacksStep = replica.Define("lacks", op.RecordsOnly, func(j *replica.Job, event journal.Hash) (bool, error) {
	return !j.Replica.HasEvent(event), nil
})

// apply has the hub admit the folder's key or, if that is a member on another machine, a new one.
func (j joining) apply(ctx context.Context) error {
	if home.Present(j.stagedReplica().SettingsFile()) {
		return nil
	}
	if err := errors.Join(home.MakePrivateDir(filepath.Dir(j.stage())), home.MakePrivateDir(j.stage())); err != nil {
		return err
	}
	key, err := keys.Load(j.stagedKey())
	if errors.Is(err, fs.ErrNotExist) {
		key, err = keys.Load(home.Of(j.w).KeyFile())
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
		return op.Failf(op.CodeRefused, "%v; ask for a new token from awp invite", err)
	}
	return err
}

func (j joining) applyAs(ctx context.Context, key ed25519.PrivateKey) error {
	if err := keys.Save(j.stagedKey(), key); err != nil {
		return err
	}
	// A retry must ask with the same secret, as the first attempt may have been admitted.
	secrets := []journal.SealingSecret{
		journal.SealingSecret(keys.Derive(key, "sealing for "+j.token.Journal.String()).Seed()),
	}
	ctx, cancel := context.WithTimeout(ctx, j.patience())
	defer cancel()
	token := j.token
	token.Hub = j.route.To(token.Hub)
	handed, err := sync.Apply(ctx, token,
		key, replica.ProfileOf(key, scaffold.AgentName(home.Of(j.w), j.Name), secrets[0].Key()))
	if err != nil {
		return err
	}
	if j.token.Self {
		secrets = handed
	}
	s := home.Settings{Journal: j.token.Journal, Member: journal.KeyOf(key), Hub: &j.token.Hub, Route: j.route}
	for _, secret := range secrets {
		s.Secrets = append(s.Secrets, home.Secret(secret))
	}
	return j.stagedReplica().Create(s)
}

// fetch brings the staged replica up to date, and compares the folder's files with it.
func (j joining) fetch(ctx context.Context, result *JoinResult) (err error) {
	r, err := replica.OpenAt(j.w, j.stagedReplica(), j.stagedKey())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.Close()) }()
	node := sync.Start(sync.Config{Replica: r.ForSync(), Hub: j.route.To(j.token.Hub)})
	err = node.Sync(ctx, j.patience())
	node.Close()
	if err := cluster.UnlessMissing(err); err != nil { // a third machine's large file need not hold up a join
		return err
	}
	if err := r.KeepKeys(); err != nil {
		return err
	}
	member, err := r.MemberFor(r.First)
	if err == nil && !j.token.Self && j.Name != "" && j.Name != member.Agent.Name {
		_, err = r.Store.Append(authority.Rename(r.Key, j.Name))
	}
	if err != nil {
		return err
	}
	return r.Maintain(func(tx *replica.Txn) error {
		report, err := tx.Folder.Scan(folder.DryRun)
		if err != nil {
			return err
		}
		return j.judge(report.Findings, result, func(path string) bool {
			file, _ := tx.State.FileAt(path)
			return file.Exists
		}, func(path string) bool { return tx.State.IDAt(path).Scope() == filing.Shared })
	})
}

func (j joining) judge(findings []projection.Finding, result *JoinResult, isInSwarm, isShared func(path string) bool) error {
	var list strings.Builder
	dropped := j.droppedScaffolds()
	for _, f := range findings {
		switch {
		case scaffold.IsUntouched(home.Of(j.w), f.Path, dropped):
			continue
		case f.Condition == projection.Edited, f.Condition == projection.Held && isInSwarm(f.Path):
			list.WriteString("\n  " + f.Path + " differs from the swarm's")
		case f.Condition == projection.Added && isShared(f.Path):
			list.WriteString("\n  " + f.Path + " would be shared with every member")
		default:
			continue
		}
		result.Merged = append(result.Merged, f.Path)
	}
	if j.Merge || len(result.Merged) == 0 {
		return nil
	}
	needed := op.Failf(op.CodeMergeNeeded, "this folder has files of its own:%s\n"+
		"Repeat the command with --merge, which keeps the lines of both versions, or move the files away first.", &list)
	needed.Paths = result.Merged
	return needed
}

// droppedScaffolds returns what init wrote, if the folder is now to be an agent that has its own.
func (j joining) droppedScaffolds() map[string]journal.Hash {
	if earlier, _ := home.Of(j.w).ReplicaDir().Load(); j.token.Self {
		return earlier.Scaffolds
	}
	return nil
}
