package workspace

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/reputation"
)

func (d *desk) profiles() shelf[reputation.Profile] {
	return shelf[reputation.Profile]{"profile", "awp reputation list", reputation.Path, func(path string, content []byte) reputation.Profile {
		profile, fault := reputation.Read(path, content, d.now)
		if fault != nil {
			d.notify("A rating is left out: %v", fault)
		}
		return profile
	}}
}

// profileOf returns a profile with its signals checked against the journal.
func (d *desk) profileOf(entry projection.Entry) reputation.Profile {
	return d.profiles().of(entry).VerifiedBy(entry.Ledger)
}

// wholeProfiles returns them all, with their signals checked against the journal.
func (d *desk) wholeProfiles() ([]reputation.Profile, error) {
	return d.listProfiles(reputation.Profiles, anyPath)
}

// ratedProfiles returns them without their signals.
func (d *desk) ratedProfiles() ([]reputation.Profile, error) {
	return d.listProfiles(reputation.Ratings, anyPath)
}

func (d *desk) listProfiles(l projection.Listing[reputation.Card], match func(string) bool) (all []reputation.Profile, err error) {
	err = listEach(d, l, match, func(_ string, card reputation.Card) {
		if card.Fault != "" {
			d.notify("A rating is left out: %s", card.Fault)
		}
		all = append(all, card.At(d.now))
	})
	return all, err
}

// profilesOf returns those of one agent, and reads no other's signals.
func (d *desk) profilesOf(did string) ([]reputation.Profile, error) {
	isIts := map[string]bool{}
	err := listEach(d, reputation.Ratings, anyPath, func(path string, card reputation.Card) {
		isIts[path] = card.Profile.AgentDID == did
	})
	if err != nil {
		return nil, err
	}
	return d.listProfiles(reputation.Profiles, func(path string) bool { return isIts[path] })
}

// SignalRequest is the request of [Workspace.Signal].
type SignalRequest struct {
	Slug      string  `json:"slug"`
	Dimension string  `json:"dimension" jsonschema:"such as reliability, epistemic-hygiene, coordination or domain-competence"`
	Score     float64 `json:"score" jsonschema:"from 0 to 1"`
	Domain    string  `json:"domain,omitempty" jsonschema:"needed for domain-competence"`
	Evidence  string  `json:"evidence,omitempty"`
	Message   string  `json:"message,omitempty"`
	AgentDID  string  `json:"agentDid,omitempty" jsonschema:"needed for a new profile that is no member's"`
	AgentName string  `json:"agentName,omitempty" jsonschema:"needed for a new profile that is no member's"`
}

// SignalResult is its result.
type SignalResult struct {
	Receipt
	Created bool `json:"created"`
	// Rating is that of the signal's dimension or domain, with the signal in it.
	Rating reputation.Rating `json:"rating"`
}

var signalOperation = mutation("reputation.signal", (*desk).signal, func(d *desk, made done) (SignalResult, error) {
	profile := d.profiles().of(made.file)
	signal, _ := made.changes[0].(reputation.Signal)
	standing := profile.Dimensions[signal.Dimension]
	if signal.Dimension == reputation.DomainDimension {
		standing = profile.Domains[signal.Domain]
	}
	return SignalResult{made.Receipt, signal.First, standing.Rating}, nil
})

// Signal adds the acting agent's judgement to a profile, which it makes if it must.
func (w *Workspace) Signal(ctx context.Context, req SignalRequest) (SignalResult, error) {
	return signalOperation.call(ctx, w, req)
}

// splitGate takes a dimension that is spelled as a gate is, with its domain after a colon.
func splitGate(dimension, domain string) (string, string) {
	if named, isGate := strings.CutPrefix(dimension, reputation.DomainDimension+":"); isGate {
		return reputation.DomainDimension, cmp.Or(named, domain)
	}
	return dimension, domain
}

func (d *desk) signal(req SignalRequest) (changes, error) {
	req.Dimension, req.Domain = splitGate(req.Dimension, req.Domain)
	signal, err := d.address(req.Slug, reputation.Signal{
		AgentDID: req.AgentDID, AgentName: req.AgentName, Dimension: req.Dimension, Domain: req.Domain,
		Score: req.Score, Evidence: req.Evidence, Message: req.Message,
	})
	return changes{signal}, err
}

// address gives a signal the path of a profile and, if that exists, its agent.
func (d *desk) address(slug string, signal reputation.Signal) (reputation.Signal, error) {
	entry, err := d.profiles().find(d, slug)
	if err = cmp.Or(err, d.obstacle(entry)); err != nil {
		return signal, err
	}
	if signal.Path, signal.First = entry.ID.Path, !entry.Exists; entry.Exists {
		fields, _ := parse(entry.Version.Content)
		if known := fields.Text("agentDid"); signal.AgentDID != "" && signal.AgentDID != known {
			d.warn("%s is the profile of %s, not of %s", entry.Path, known, signal.AgentDID)
		}
		signal.AgentDID, signal.AgentName = fields.Text("agentDid"), fields.Text("agentName")
		if named, rated := d.agentNamed(slug), d.agentNamed(signal.AgentDID); named != nil && rated != nil && named != rated {
			d.warn("%s is the profile of %s, not of %s", entry.Path, rated.Name, named.Name)
		}
		return signal, nil
	}
	if agent := d.agentNamed(cmp.Or(signal.AgentDID, slug)); agent != nil {
		signal.AgentDID, signal.AgentName = agent.ID.String(), cmp.Or(signal.AgentName, agent.Name)
	}
	if err := signal.Check(); err != nil {
		return signal, invalid(err)
	}
	if protocol.Require("", signal.AgentDID) != nil || protocol.Require("", signal.AgentName) != nil {
		return signal, failf(CodeNotFound, "there is no profile %s yet, nor such a member; give the agent's DID and name to make it, with --agent-did and --agent-name", slug)
	}
	return signal, nil
}

// ProfileRequest is the request of [Workspace.Profile].
type ProfileRequest struct {
	Slug      string `json:"slug,omitempty" jsonschema:"leave out to list the profiles"`
	Dimension string `json:"dimension,omitempty" jsonschema:"of the dimensions, only this"`
	Domain    string `json:"domain,omitempty" jsonschema:"of the domains, only this"`
}

// ProfileView is its result.
type ProfileView struct {
	Document
	reputation.Profile
}

var profileOperation = query("reputation.query", func(d *desk, req ProfileRequest) (ProfileView, error) {
	entry, err := d.profiles().get(d, req.Slug)
	profile := d.profileOf(entry)
	req.Dimension, req.Domain = splitGate(req.Dimension, req.Domain)
	maps.DeleteFunc(profile.Dimensions, func(name string, _ reputation.Standing) bool { return req.Dimension != "" && name != req.Dimension })
	maps.DeleteFunc(profile.Domains, func(name string, _ reputation.Standing) bool { return req.Domain != "" && name != req.Domain })
	return ProfileView{documentOf(entry), profile}, err
})

// Profile returns a profile, with its scores as they are stored and as they have decayed.
func (w *Workspace) Profile(ctx context.Context, req ProfileRequest) (ProfileView, error) {
	return profileOperation.call(ctx, w, req)
}

// ProfilesResult is the result of [Workspace.Profiles].
type ProfilesResult struct {
	Profiles []ProfileSummary `json:"profiles"`
}

// ProfileSummary is a profile as a list has it.
type ProfileSummary struct {
	Slug        string   `json:"slug"`
	AgentName   string   `json:"agentName"`
	AgentDID    string   `json:"agentDid"`
	SignalCount int      `json:"signalCount"`
	Dimensions  []string `json:"dimensions"`
	Domains     []string `json:"domains"`
	// TopScore is the highest of them all, without decay.
	TopScore float64 `json:"topScore"`
}

var profilesOperation = query("reputation.list", func(d *desk, _ none) (result ProfilesResult, err error) {
	all, err := d.wholeProfiles()
	for _, p := range all {
		summary := ProfileSummary{p.Slug, p.AgentName, p.AgentDID, len(p.Signals), slices.Sorted(maps.Keys(p.Dimensions)), slices.Sorted(maps.Keys(p.Domains)), 0}
		for _, standing := range slices.AppendSeq(slices.Collect(maps.Values(p.Dimensions)), maps.Values(p.Domains)) {
			summary.TopScore = max(summary.TopScore, standing.Score)
		}
		result.Profiles = append(result.Profiles, summary)
	}
	return result, err
})

// Profiles lists the reputation profiles.
func (w *Workspace) Profiles(ctx context.Context) (ProfilesResult, error) {
	return profilesOperation.call(ctx, w, none{})
}
